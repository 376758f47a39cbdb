package io.walnotify.gateway.session;

import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Supplier;

/** Limits the server connections that clients have open at once. The others wait in order. Any thread may use it. */
final class Turnstile {
    private final Set<Runnable> queue = new LinkedHashSet<>();
    private int free;

    Turnstile(int connections) {
        free = connections;
    }

    /** Connects when the client's turn has come. To cancel the future is to leave the queue. */
    Future<Channel> connect(EventLoop loop, Supplier<Future<Channel>> connector) {
        Promise<Channel> connected = loop.newPromise();
        Runnable turn = () -> loop.execute(() -> open(connector.get(), connected));
        connected.addListener(done -> leave(turn));
        enter(turn);
        return connected;
    }

    private void open(Future<Channel> connecting, Promise<Channel> connected) {
        connected.addListener(done -> connecting.cancel(false));
        connecting.addListener(done -> {
            if (!done.isSuccess()) {
                connected.tryFailure(done.cause());
                pass();
                return;
            }
            Channel server = connecting.getNow();
            server.closeFuture().addListener(closed -> pass());
            if (!connected.trySuccess(server)) {
                server.close();
            }
        });
    }

    private synchronized void enter(Runnable turn) {
        if (free > 0) {
            free--;
            turn.run();
        } else {
            queue.add(turn);
        }
    }

    private synchronized void leave(Runnable turn) {
        queue.remove(turn);
    }

    private synchronized void pass() {
        if (queue.isEmpty()) {
            free++;
        } else {
            Runnable next = queue.iterator().next();
            queue.remove(next);
            next.run();
        }
    }
}
