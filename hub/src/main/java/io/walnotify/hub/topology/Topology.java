package io.walnotify.hub.topology;

import static java.util.Objects.requireNonNull;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.hub.Clocks;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The clients' server and its primary, which may be the same. Any thread may use it.
 *
 * <p>A primary that has been replaced can go on answering, and nobody notifies there any more. So it is not enough that a connection
 * lasts: the answer is verified again whenever it is no longer fresh.
 */
public final class Topology implements AutoCloseable {
    /** How often each server is asked. */
    public static final Duration INTERVAL = Duration.ofMillis(500);

    /** The server to which the cluster's writers go. It is another one after a restart too. */
    public record Primary(DatabaseUrl url, ServerIdentity identity, ServerMonitor monitor) {}

    /** {@code silent} says of a failure that the server, or the host that was the primary, has not answered. */
    private record Verdict(
            @Nullable Primary primary, @Nullable WalNotifyException failure, boolean silent, long reachedAt) {
        Primary require() {
            if (primary == null) {
                throw requireNonNull(failure);
            }
            return primary;
        }
    }

    private final HostChoice server;
    private final @Nullable ServerMonitor primaries;
    private final Clocks clocks;
    private final Object lock = new Object();
    private volatile @Nullable Verdict verdict;
    private final Semaphore checkWanted = new Semaphore(0);

    /** While the server is a standby, its primary is looked for among the hosts of {@code primaries}. */
    public Topology(
            DatabaseUrl server,
            @Nullable DatabaseUrl primaries,
            Function<DatabaseUrl, ServerProbe> probes,
            Clocks clocks) {
        this.server = new HostChoice(server, probes, clocks);
        this.primaries =
                primaries == null ? null : new ServerMonitor(primaries.withDefaultsFrom(server), probes, clocks);
        this.clocks = clocks;
    }

    public ServerMonitor server() {
        return server.monitor();
    }

    /** The URL for other connections to the server. */
    public DatabaseUrl serverUrl() {
        return server.url();
    }

    /** Call this and {@link #checkPrimary} at each interval, on two threads, since either server may be slow to fail. */
    public void checkServer() {
        server.check();
    }

    /** Empty if no primary answers. */
    public Optional<Primary> checkPrimary() {
        try {
            return Optional.of(primary());
        } catch (WalNotifyException reportedByItsUsers) {
            return Optional.empty();
        }
    }

    /** Throws if there is none. A failure counts as fresh too, so that those who waited for one attempt do not each make another. */
    public Primary primary() {
        return freshVerdict().require();
    }

    /** The same, but empty if the servers have only failed to answer, and have not shown that there is none. */
    public Optional<Primary> primaryUnlessSilent() {
        Verdict known = freshVerdict();
        return known.silent() ? Optional.empty() : Optional.of(known.require());
    }

    private Verdict freshVerdict() {
        Verdict known = verdict;
        if (known == null || clocks.hasPassed(INTERVAL, known.reachedAt())) {
            synchronized (lock) {
                known = Objects.equals(verdict, known) || verdict == null ? findPrimary() : verdict;
                verdict = known;
            }
        }
        return known;
    }

    /** What the primary showed when it was last verified, if that has succeeded. It does not wait. */
    public Optional<ServerMonitor.Sighting> lastOfPrimary() {
        return Optional.ofNullable(verdict)
                .map(Verdict::primary)
                .map(found -> found.monitor().last())
                .filter(seen -> seen.state() != null);
    }

    /** Whether the primary has been asked since a {@link Clocks#nanoTime}, and its WAL ended before a place. It does not wait. */
    public boolean isPastPrimary(Lsn lsn, long since) {
        ServerMonitor.Sighting own = server().last();
        return Optional.of(own)
                .filter(seen -> seen.state() != null && !seen.state().isStandby())
                .or(this::lastOfPrimary)
                .filter(seen -> seen.askedAt() - since > 0
                        && !seen.require().isStandby()
                        && lsn.isAfter(seen.require().walEnd()))
                .isPresent();
    }

    /** See {@code Hub.ServerCheck}. */
    public boolean hasShown(ServerIdentity identity, Position position, long since) {
        ServerMonitor.Sighting seen = server().last();
        ServerState state = seen.state();
        boolean shown = state != null
                && seen.askedAt() - since > 0
                && state.identity().equals(identity)
                && state.shows(position, 0)
                // On a later timeline, only the source can tell whether the server has kept all that the hub has.
                && state.timeline() <= position.timeline();
        if (!shown && checkWanted.availablePermits() == 0) {
            checkWanted.release();
        }
        return shown;
    }

    /** Released when {@link #checkServer} should not wait for its interval. */
    public Semaphore checkWanted() {
        return checkWanted;
    }

    /** Asks for a place that is at or past every commit so far. Without the primary, that is as far as the standby has heard of. */
    public Lsn pastLastCommit() {
        ServerMonitor monitor = Optional.ofNullable(verdict)
                .map(Verdict::primary)
                .map(Primary::monitor)
                .orElse(server());
        ServerState state = monitor.ask();
        if (state.isStandby()) {
            return state.written().value() % ServerState.WAL_PAGE == 0
                    ? state.walEnd()
                    : state.written().max(state.walEnd());
        }
        if (state.written().isAfter(state.walEnd())) {
            monitor.tell(probe -> probe.flush(state.written()));
        }
        return state.written();
    }

    /** Has the next call verify a primary that has failed its user. */
    public void doubt() {
        Verdict known = verdict;
        verdict = known == null || known.primary() != null ? null : known;
    }

    private Verdict findPrimary() {
        ServerState state = null;
        try {
            state = server().ask();
            ServerMonitor monitor = state.isStandby() ? primaries : server();
            if (monitor == null) {
                throw new WalNotifyException(
                        Kind.SERVER,
                        serverUrl() + " is a standby, and NOTIFY runs on its primary. Give that with --primary.");
            }
            if (state.isStandby()) {
                state = primaryOf(state.timeline() != 0 ? state : state.onTimeline(leastTimeline()), monitor);
            } else if (primaries != null) {
                primaries.close();
            }
            return new Verdict(new Primary(monitor.url(), state.identity(), monitor), null, false, clocks.nanoTime());
        } catch (WalNotifyException e) {
            boolean silent =
                    state == null || (primaries != null && primaries.last().state() == null);
            return new Verdict(null, e, silent, clocks.nanoTime());
        }
    }

    /** It is only a lower bound, so a query that fails gives the lowest. */
    private int leastTimeline() {
        try {
            return server().use(ServerProbe::leastTimeline);
        } catch (WalNotifyException e) {
            if (e.kind() != Kind.UNAVAILABLE) {
                throw e;
            }
            return 1;
        }
    }

    private static ServerState primaryOf(ServerState standby, ServerMonitor candidates) {
        try {
            return candidates.settle(candidate -> whyNotPrimaryOf(standby, candidate));
        } catch (WalNotifyException e) {
            throw new WalNotifyException(Kind.UNAVAILABLE, "No primary was found. " + e.getMessage(), e);
        }
    }

    /** As the rest of a sentence about the candidate. The standby's state must have been read first. */
    private static Optional<String> whyNotPrimaryOf(ServerState standby, ServerState candidate) {
        if (candidate.identity().systemId() != standby.identity().systemId()) {
            return Optional.of("belongs to another cluster than --db.");
        }
        if (candidate.database().oid() != standby.database().oid()) {
            return Optional.of("is another database than --db.");
        }
        if (candidate.isStandby()) {
            return Optional.of("is a standby.");
        }
        boolean replaced = standby.timeline() > candidate.timeline()
                || standby.walEnd().isAfter(candidate.written().max(candidate.walEnd()));
        return replaced ? Optional.of("is not the primary that --db follows.") : Optional.empty();
    }

    @Override
    public void close() {
        server().close();
        if (primaries != null) {
            primaries.close();
        }
    }
}
