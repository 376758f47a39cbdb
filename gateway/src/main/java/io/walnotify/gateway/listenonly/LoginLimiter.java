package io.walnotify.gateway.listenonly;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.util.AttributeKey;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.net.InetAddress;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/**
 * Limits the server connections that clients have open at once. Any thread may use it. The addresses of those who wait
 * take turns, so that many sockets from one cannot keep the others out, and each address's clients go in order.
 */
final class LoginLimiter {
    private static final AttributeKey<Boolean> HAS_TURN = AttributeKey.valueOf(LoginLimiter.class, "turn");

    private final Object lock = new Object();

    @GuardedBy("lock")
    private final Map<InetAddress, Set<Runnable>> waiting = new LinkedHashMap<>();

    @GuardedBy("lock")
    private int free;

    LoginLimiter(int connections) {
        free = connections;
    }

    /** Connects when the client's turn has come. To cancel the future is to leave the queue. */
    Future<Channel> connect(EventLoop loop, InetAddress address, Supplier<Future<Channel>> connector) {
        Promise<Channel> connected = loop.newPromise();
        Runnable turn = () -> loop.execute(() -> open(connector.get(), connected));
        connected.addListener(done -> leave(address, turn));
        enter(address, turn);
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
            server.attr(HAS_TURN).set(true);
            server.closeFuture().addListener(closed -> endTurn(server));
            if (!connected.trySuccess(server)) {
                server.close();
            }
        });
    }

    /** The connection no longer counts, even if it stays open. */
    void endTurn(Channel server) {
        if (server.attr(HAS_TURN).compareAndSet(true, false)) {
            pass();
        }
    }

    static boolean hasTurn(Channel server) {
        return Boolean.TRUE.equals(server.attr(HAS_TURN).get());
    }

    boolean hasWaiting() {
        synchronized (lock) {
            return !waiting.isEmpty();
        }
    }

    private void enter(InetAddress address, Runnable turn) {
        synchronized (lock) {
            if (free > 0) {
                free--;
                turn.run();
            } else {
                waiting.computeIfAbsent(address, first -> new LinkedHashSet<>()).add(turn);
            }
        }
    }

    private void leave(InetAddress address, Runnable turn) {
        synchronized (lock) {
            waiting.computeIfPresent(address, (same, turns) -> turns.remove(turn) && turns.isEmpty() ? null : turns);
        }
    }

    private void pass() {
        synchronized (lock) {
            if (waiting.isEmpty()) {
                free++;
                return;
            }
            InetAddress address = waiting.keySet().iterator().next();
            Set<Runnable> turns = requireNonNull(waiting.remove(address));
            Runnable next = turns.iterator().next();
            turns.remove(next);
            if (!turns.isEmpty()) {
                waiting.put(address, turns);
            }
            next.run();
        }
    }
}
