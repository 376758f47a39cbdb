package io.walnotify.hub.topology;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.hub.Clocks;
import io.walnotify.reader.ServerConnection;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One connection to whichever of a URL's hosts is in use, and what that host last showed. Any thread may use it. */
public final class ServerMonitor implements AutoCloseable {
    /** An answer or a failure, and the {@link Clocks#nanoTime} at which it was asked for. */
    public record Sighting(
            @Nullable ServerState state, @Nullable WalNotifyException failure, long askedAt) {
        /** Returns the answer, or throws the failure. */
        public ServerState require() {
            if (state == null) {
                throw requireNonNull(failure);
            }
            return state;
        }
    }

    private final DatabaseUrl hosts;
    private final Function<DatabaseUrl, ServerProbe> probes;
    private final Clocks clocks;
    private final Object lock = new Object();

    @GuardedBy("lock")
    private ServerProbe probe;

    private volatile DatabaseUrl url;
    private volatile @Nullable Sighting last;

    ServerMonitor(DatabaseUrl hosts, Function<DatabaseUrl, ServerProbe> probes, Clocks clocks) {
        this.hosts = hosts;
        this.probes = probes;
        this.clocks = clocks;
        url = urlOf(hosts.hosts().get(0));
        probe = probes.apply(url);
    }

    /** The URL of one host. */
    public DatabaseUrl url() {
        return url;
    }

    /** Does not ask again, unless it never has. */
    public Sighting last() {
        Sighting known = last;
        return known != null ? known : look();
    }

    /** Asks the server, and throws if it does not answer. */
    public ServerState ask() {
        return lookAgain().require();
    }

    /** Makes any other use of the connection. */
    public <T> T use(Function<ServerProbe, T> use) {
        synchronized (lock) {
            return use.apply(probe);
        }
    }

    public <T> T query(String action, SideConnection.Query<T> query) {
        return use(open -> open.query(action, query));
    }

    public void tell(Consumer<ServerProbe> use) {
        synchronized (lock) {
            use.accept(probe);
        }
    }

    /** A connection that was merely cut is no reason to move every client, so after a first failure it asks twice. */
    public Sighting lookAgain() {
        boolean wasAnswering = last != null && last().state() != null;
        Sighting seen = look();
        return seen.state() == null && wasAnswering ? look() : seen;
    }

    /** An answer that another thread has asked for meanwhile is as good, so many databases share one query. */
    private Sighting look() {
        long wanted = clocks.nanoTime();
        synchronized (lock) {
            Sighting known = last;
            Sighting seen = known != null && known.askedAt() - wanted > 0 ? known : look(probe);
            last = seen;
            return seen;
        }
    }

    private Sighting look(ServerProbe at) {
        long askedAt = clocks.nanoTime();
        try {
            return new Sighting(at.state(), null, askedAt);
        } catch (WalNotifyException e) {
            return new Sighting(null, e, askedAt);
        }
    }

    /**
     * Stays with the host in use if that answers and will do, or else moves to the first that does. Returns what that has shown.
     *
     * @param objection why a server will not do, as the rest of a sentence about it
     * @throws WalNotifyException with every host's cause, if none will do
     */
    ServerState settle(Function<ServerState, Optional<String>> objection) {
        Sighting seen = lookAgain();
        List<WalNotifyException> causes = new ArrayList<>();
        if (isAccepted(url, seen, objection, causes)) {
            return seen.require();
        }
        for (DatabaseUrl other : hosts.hosts().stream()
                .map(this::urlOf)
                .filter(each -> !each.equals(url))
                .toList()) {
            ServerProbe candidate = probes.apply(other);
            seen = look(candidate);
            if (isAccepted(other, seen, objection, causes)) {
                synchronized (lock) {
                    probe.close();
                    probe = candidate;
                    url = other;
                    last = seen;
                }
                return seen.require();
            }
            candidate.close();
        }
        throw ServerConnection.failureOfAll(causes);
    }

    private static boolean isAccepted(
            DatabaseUrl host,
            Sighting seen,
            Function<ServerState, Optional<String>> objection,
            List<WalNotifyException> causes) {
        Optional<WalNotifyException> cause = Optional.ofNullable(seen.failure())
                .or(() -> objection
                        .apply(seen.require())
                        .map(why -> new WalNotifyException(Kind.UNAVAILABLE, host + " " + why)));
        cause.ifPresent(causes::add);
        return cause.isEmpty();
    }

    private DatabaseUrl urlOf(DatabaseUrl.Host host) {
        return hosts.hosts().size() == 1 ? hosts : hosts.at(host);
    }

    /** The next use connects again. */
    @Override
    public void close() {
        synchronized (lock) {
            probe.close();
        }
    }
}
