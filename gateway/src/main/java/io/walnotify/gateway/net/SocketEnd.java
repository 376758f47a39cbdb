package io.walnotify.gateway.net;

import io.netty.channel.Channel;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.util.AttributeKey;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * Closes a socket whose peer has, and notes how that came about. epoll reports the end of the input even while reading is paused, so this
 * waits until all that came before it has been used.
 */
public final class SocketEnd extends ChannelDuplexHandler {
    /** What the peer has done. */
    public enum Outcome {
        NONE,
        /** It has closed the connection with nothing unread. */
        CLOSED,
        /** The same, but only long after it was sent the cause of the end. */
        CLOSED_LATE,

        /** It has reset it, or the system has given up on it. */
        FAILED
    }

    private static final Duration PROMPT = Duration.ofSeconds(1);

    private static final AttributeKey<SocketEnd> KEY = AttributeKey.valueOf(SocketEnd.class.getName());

    private Outcome outcome = Outcome.NONE;
    private boolean inputEnded;
    private boolean isWatched;
    private boolean late;

    private SocketEnd() {}

    /** Call it before any other handler is added. */
    public static void addTo(Channel socket) {
        socket.config().setOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
        socket.attr(KEY).set(new SocketEnd());
        socket.pipeline().addFirst(of(socket));
    }

    public static SocketEnd of(Channel socket) {
        return socket.attr(KEY).get();
    }

    /** From now on, someone relies on the outcome. */
    public void watch() {
        isWatched = true;
    }

    boolean isWatched() {
        return isWatched;
    }

    /** Notes that the peer is sent the cause of the end. */
    void causeSent(Channel socket) {
        if (isWatched) {
            socket.eventLoop().schedule(() -> late = true, PROMPT.toMillis(), TimeUnit.MILLISECONDS);
        }
    }

    public Outcome outcome() {
        return outcome;
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof ChannelInputShutdownEvent) {
            if (outcome == Outcome.NONE) {
                outcome = late ? Outcome.CLOSED_LATE : Outcome.CLOSED;
            }
            inputEnded = true;
            closeIfUsed(context);
        } else {
            context.fireUserEventTriggered(event);
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
        outcome = outcome == Outcome.NONE ? Outcome.FAILED : outcome;
        context.fireExceptionCaught(error);
    }

    @Override
    public void read(ChannelHandlerContext context) {
        if (inputEnded) {
            context.executor().execute(() -> closeIfUsed(context));
        } else {
            context.read();
        }
    }

    private static void closeIfUsed(ChannelHandlerContext context) {
        if (context.channel().config().isAutoRead() && context.channel().isOpen()) {
            // Past TLS, which would wait to send a last message of its own.
            context.pipeline().firstContext().close();
        }
    }
}
