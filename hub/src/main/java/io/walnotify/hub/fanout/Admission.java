package io.walnotify.hub.fanout;

import static java.util.Objects.requireNonNull;

import io.walnotify.Position;
import io.walnotify.Printable;
import io.walnotify.hub.Denial;
import io.walnotify.hub.history.History;
import io.walnotify.hub.history.Since;
import io.walnotify.hub.topology.ServerIdentity;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a subscription may take channels. Every way to listen passes here. It has to wait until the sources carry the
 * channels, and until the point from which it resumes has been found.
 */
public final class Admission {
    /**
     * Channels that are asked for under the same settings.
     *
     * @param since empty unless they resume
     */
    public record Request(List<String> channels, String since, Hearing hearing) {}

    /** What to do with the requests. */
    public sealed interface Verdict {
        Verdict SERVE = new Serve();

        /** The channels may be committed. */
        record Serve() implements Verdict {}

        /** Ask again after this long, or when {@code sooner} completes. {@code cause} is whole sentences. */
        record Wait(Duration length, @Nullable CompletableFuture<?> sooner, String cause) implements Verdict {}

        /** The channels must not be committed. */
        record Refuse(Denial denial) implements Verdict {}
    }

    private static final String OTHER_SERVER =
            "This connection has reached another server than the gateway's feed, so it could hear "
                    + "ahead of its data. Connect again, or give the gateway one server's own address in --db. "
                    + "With --server, connections must reach that server or its primary.";

    /** A feed that outlives its server's restart may have yet to reconnect. */
    private static final Duration RECONNECT_TIMEOUT = Duration.ofSeconds(10);

    /** How long a hub may take to catch up with an id that another has delivered. */
    private static final Duration RESUME_TIMEOUT = Duration.ofSeconds(60);

    private static final Duration LONGEST_PAUSE = Duration.ofMillis(500);

    final AdmittedPatterns patterns;
    private final Hub hub;
    private final Access access;

    /** Says whether the listener's server shows all that the hub's does. */
    private Predicate<ServerIdentity> followsHub = server -> true;

    /** What the values of {@code since} stand for, until the transaction ends. */
    private Map<String, Position> starts = Map.of();

    /** What the waiting requests have asked for and not yet used. */
    private @Nullable CompletableFuture<?> wanted;

    private @Nullable CompletableFuture<Optional<Position>> search;
    private @Nullable Position historyEnd;
    private Instant firstAsked = Instant.EPOCH;

    /** Since when the requests have waited for the present kind of thing, and which that is. */
    private long waitingSince;

    private Availability.@Nullable Outage awaitedOutage;
    private boolean asking;

    Admission(Hub hub, Access access) {
        this.hub = hub;
        this.access = access;
        patterns = new AdmittedPatterns(hub);
    }

    /** {@code role} is the OID of the role that has logged in there. */
    public void connectedTo(Predicate<ServerIdentity> showsAllOf, long role) {
        followsHub = showsAllOf;
        access.setRole(role);
    }

    /** Throws unless the role may hear a channel, which has reached it in another way than through the hub. */
    public void requireAllowed(String channel) {
        access.require(List.of(channel));
    }

    /** Takes all that one statement or query string asks for. */
    public Verdict admit(List<Request> requests) {
        hub.noteDemand();
        if (!asking) {
            firstAsked = hub.clocks.now();
            waitingSince = hub.clocks.nanoTime();
            asking = true;
        }
        Verdict verdict = Verdict.SERVE;
        try {
            for (var each = requests.iterator(); verdict instanceof Verdict.Serve && each.hasNext(); ) {
                verdict = admit(each.next());
            }
        } catch (Denial denial) {
            verdict = new Verdict.Refuse(new Denial(denial.reason(), "LISTEN is refused. " + denial.getMessage()));
        }
        if (!(verdict instanceof Verdict.Wait)) {
            stopAsking();
        }
        return verdict;
    }

    /** For requests that will not ask again. */
    public void stopAsking() {
        asking = false;
        awaitedOutage = null;
        wanted = null;
        search = null;
        historyEnd = null;
    }

    private Verdict admit(Request request) {
        Availability.Outage outage = hub.availability.outage();
        if ((outage == null) != (awaitedOutage == null)) {
            waitingSince = hub.clocks.nanoTime();
        }
        awaitedOutage = outage;
        if (outage != null) {
            return waitUpTo(outage.patience(), null, "The feed is down. " + outage.cause());
        }
        require(request.hearing());
        if (isOnOtherServer()) {
            return waitUpTo(
                    hub.historyLength().isPresent() ? RECONNECT_TIMEOUT : Availability.SHORT_WAIT, null, OTHER_SERVER);
        }
        access.require(request.channels());
        patterns.admit(request.channels());
        CompletableFuture<?> inForce = wanted == null
                        || (!wanted.isCompletedExceptionally() && (wanted.isDone() || !hub.availability.isQueueHeard()))
                ? hub.want(request.channels())
                : wanted;
        wanted = inForce;
        if (!inForce.isDone()) {
            return waitUpTo(
                    Availability.LONGEST_WAIT,
                    inForce,
                    "The gateway's own LISTEN on the primary has not taken effect on this server. The standby may be behind.");
        }

        resultOf(inForce);
        return request.since().isEmpty() ? Verdict.SERVE : findStart(request.since(), request.channels());
    }

    private Verdict findStart(String since, List<String> channels) {
        if (!starts.containsKey(since)) {
            Since parsed = Since.parse(since);
            // A standby's replay goes back when one of its backends crashes, so the history may be ahead of it.
            Position end = hub.get(state -> historyOf(state).end());
            historyEnd = historyEnd == null || historyEnd.timeline() != end.timeline() || historyEnd.isAfter(end)
                    ? end
                    : historyEnd;
            if (!hub.serverCheck.hasShown(requireNonNull(hub.availability.server()), historyEnd, waitingSince)) {
                return waitUpTo(RESUME_TIMEOUT, null, "The server has not shown the gateway's history again.");
            }
            CompletableFuture<Optional<Position>> found =
                    search == null ? hub.get(state -> historyOf(state).find(parsed, firstAsked, waitingSince)) : search;
            search = found.isDone() ? null : found;
            if (!found.isDone()) {
                return waitUpTo(RESUME_TIMEOUT, found, "The history has not been read.");
            }
            Optional<Position> start = resultOf(found);
            if (start.isEmpty()) {
                return waitUpTo(
                        RESUME_TIMEOUT,
                        null,
                        "This gateway has not reached " + Printable.quote(since)
                                + ". Its standby may be behind, or the id may be from another cluster.");
            }
            starts = starts.isEmpty() ? new HashMap<>(2) : starts;
            starts.put(since, start.get());
        }
        hub.update(state -> channels.forEach(channel -> historyOf(state).requireNoGap(startOf(since), channel)));
        return Verdict.SERVE;
    }

    private static History historyOf(HubState state) {
        if (state.history == null) {
            throw Denial.cannotResume(
                    "This gateway keeps no history, so it cannot resume. Start it with --history or --kafka.");
        }
        return state.history;
    }

    /** The pause grows with the wait, unless something says when it is over. */
    private Verdict waitUpTo(Duration limit, @Nullable CompletableFuture<?> done, String otherwise) {
        Duration waited = hub.clocks.since(waitingSince);
        if (waited.compareTo(limit) >= 0) {
            throw new Denial(Denial.Reason.NOT_READY, otherwise);
        }
        Duration length = done != null ? LONGEST_PAUSE : Collections.min(List.of(LONGEST_PAUSE, waited.dividedBy(4)));
        return new Verdict.Wait(length.plusMillis(1), done, otherwise);
    }

    private static <T> T resultOf(CompletableFuture<T> done) {
        try {
            return done.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof Denial denial
                    ? denial
                    : new Denial(
                            Denial.Reason.NOT_READY,
                            String.valueOf(requireNonNull(e.getCause()).getMessage()));
        }
    }

    /** Whether channels that the server has taken without asking can be served from now on. If not, they are asked for. */
    public boolean admitsAtOnce(Collection<String> channels) {
        if (channels.isEmpty()) {
            return true;
        }
        hub.noteDemand();
        Availability.Outage outage = hub.availability.outage();
        if (outage != null) {
            if (outage.patience().equals(Availability.SHORT_WAIT)) {
                throw new Denial(outage.reason(), "a function's LISTEN cannot be served. " + outage.cause());
            }
            return false;
        }
        patterns.admit(channels);
        return isInForce(channels);
    }

    private boolean isInForce(Collection<String> channels) {
        CompletableFuture<?> inForce = hub.want(channels);
        return inForce.isDone() && !inForce.isCompletedExceptionally();
    }

    void require(Hearing hearing) {
        if (hearing == Hearing.RESUMABLE && !hub.hear().wal()) {
            throw Denial.cannotResume(
                    "This gateway hears only stock NOTIFY, which has no ids and no history. Those need walnotify installed at "
                            + "wal_level = logical, and a gateway without --hear stock.");
        }
    }

    /** Throws for channels that have been committed without a verdict, as those of a LISTEN that is run by EXECUTE may be. */
    void requireInForce(Collection<String> channels) {
        if (!isInForce(channels) && !hub.availability.copiesSuffice()) {
            throw new Denial(
                    Denial.Reason.FEED_BROKEN,
                    "a LISTEN has committed, and the gateway does not hear its channel on the primary.");
        }
    }

    /** Where a channel starts that was served under this value. */
    Position startOf(String since) {
        Position start = starts.get(since);
        if (start == null) {
            throw Denial.cannotResume("a LISTEN has committed, and the gateway has not found where it resumes.");
        }
        return start;
    }

    void requireHubsServer() {
        if (isOnOtherServer()) {
            throw new Denial(Denial.Reason.FEED_BROKEN, "listening has to end. " + OTHER_SERVER);
        }
    }

    public boolean isOnOtherServer() {
        ServerIdentity server = hub.availability.server();
        return server != null && !followsHub.test(server);
    }

    void transactionEnded() {
        starts = Map.of();
    }
}
