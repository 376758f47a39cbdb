package io.walnotify.gateway.simulation;

import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.walnotify.gateway.net.Drain;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.Refusal;
import java.io.IOException;
import java.time.Duration;
import java.util.function.Consumer;

/** A client's connection through a real session of the gateway. It has one query under way at most. */
final class Connection {
    /** What the client does with what it is sent. */
    interface Handler {
        void notified(String channel, String payload);

        void warned(String text);

        /** The connection has ended. {@code sqlState} is null if it was only closed. */
        void ended(String sqlState);
    }

    final Socket socket = new Socket();
    final Server server;
    final long madeAt;
    private final ServerSession backend;
    private final Handler handler;
    private final SimulatedGateway gateway;
    private final int pid;
    private final long role;
    private final World world;
    private final String name;
    private Consumer<String> onAnswer;
    private String error;
    private boolean open = true;
    char status = 'I';
    boolean isDraining;
    boolean cancelled;

    /** Whether something between the two takes all that the gateway writes, and the client gets none of it. */
    boolean isHalfOpen;

    Connection(String name, long role, String database, SimulatedGateway gateway, Handler handler) {
        this.name = name;
        this.handler = handler;
        world = gateway.world;
        server = gateway.mode.front() == Mode.Front.POOLER ? gateway.cluster.primary : gateway.cluster.server;
        madeAt = world.nanoTime();
        pid = world.newPid();
        backend = new ServerSession(gateway.cluster, server, pid, role);
        this.role = role;
        this.gateway = gateway;
        gateway.open(socket, backend.socket, server.standby, pid, database);
        world.log(name, "connects");
    }

    boolean isOpen() {
        return open;
    }

    boolean isIdle() {
        return open && onAnswer == null;
    }

    /** {@code then} gets the SQLSTATE of the first error, or null. */
    void query(String sql, Consumer<String> then) {
        world.log(name, sql);
        onAnswer = then;
        error = null;
        cancelled = false;
        socket.send(Message.of('Q').raw(sql).build());
    }

    void cancel() {
        world.log(name, "cancels");
        cancelled = true;
        gateway.cancel(pid);
    }

    void drain() {
        isDraining = true;
        socket.pipeline().fireUserEventTriggered(new Drain(new Refusal(Cause.SHUTDOWN, "drained")));
    }

    /** Lets time pass for the session, and has both ends take what it has written. */
    void step(Duration time) {
        socket.pass(time);
        backend.socket.pass(time);
        if (!world.oneIn(4)) {
            backend.step();
        }
        socket.runPendingTasks();
        if (isHalfOpen) {
            socket.releaseOutbound();
            return;
        }
        for (Message message = socket.next(); open && message != null; message = socket.next()) {
            take(message);
        }
        if (open && !socket.isOpen()) {
            end(null, "");
        }
        Checker.Guarantee.TRANSACTIONAL.check(
                !open || socket.isFull() || backend.socket.isOpen() || !backend.hasLock(),
                () -> name + " has lost its lock, and was not told");
    }

    private void take(Message message) {
        switch (message.type()) {
            case 'A' -> {
                Message.Reader fields = message.read();
                fields.int32();
                handler.notified(fields.raw(), fields.raw());
            }
            case 'N' -> handler.warned(Backend.field(message, 'M'));
            case 'E' -> {
                if (Backend.field(message, 'V').equals("FATAL")) {
                    end(Backend.field(message, 'C'), Backend.field(message, 'M'));
                } else if (error == null) {
                    error = Backend.field(message, 'C');
                    Checker.Guarantee.SERVED_AGAIN.check(
                            !error.equals("55000") && (cancelled || !error.equals("57014")),
                            () -> name + " got " + error + ", after which a library stays deaf");
                    Checker.Guarantee.PERMITTED.check(
                            !error.equals("42501") || gateway.cluster.permissions.hasEverRefused(role),
                            () -> name + " was refused an open channel");
                    world.log(name, "gets " + error + " " + Backend.field(message, 'M'));
                }
            }
            case 'Z' -> {
                status = (char) message.read().int8();
                Consumer<String> then = onAnswer;
                onAnswer = null;
                then.accept(error);
            }
            default -> {}
        }
    }

    private void end(String sqlState, String text) {
        world.log(name, "is ended with " + sqlState + " " + text);
        close();
        handler.ended(sqlState);
    }

    void hangUp() {
        if (socket.hasUnread()) {
            reset();
        } else {
            close();
        }
    }

    /** As a client's system does if something is unread, or a load balancer that gives up. */
    void reset() {
        if (socket.isOpen()) {
            socket.pipeline().fireExceptionCaught(new IOException("Connection reset by peer"));
        }
        close();
    }

    void close() {
        if (socket.isOpen() && !isHalfOpen) {
            socket.pipeline().fireUserEventTriggered(ChannelInputShutdownEvent.INSTANCE);
        }
        open = false;
        socket.finishAndReleaseAll();
        backend.socket.finishAndReleaseAll();
        backend.step();
    }
}
