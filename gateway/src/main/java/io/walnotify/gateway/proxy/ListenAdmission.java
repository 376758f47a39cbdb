package io.walnotify.gateway.proxy;

import static java.util.Objects.requireNonNull;

import io.walnotify.Position;
import io.walnotify.Printable;
import io.walnotify.gateway.fanout.SubscriberRegistry;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.sql.ListenSettings;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Future;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a request with a LISTEN may run. It has to wait until the source carries its channels, and until the point from
 * which it resumes has been found.
 */
public final class ListenAdmission {
    /** What to do with the request. */
    public enum Verdict {
        SERVE,
        /** Offer it again when the connection is next woken. */
        WAIT,
        REFUSE
    }

    private static final String NOT_IN_PREREQUISITE_STATE = "55000";
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    /** How long a gateway may take to catch up with an id that another has delivered. */
    private static final Duration RESUME_TIMEOUT = Duration.ofSeconds(60);

    private static final Duration LONGEST_PAUSE = Duration.ofMillis(250);

    private final ConnectionPair connection;
    private final SubscriberRegistry registry;
    private final BooleanSupplier onOtherServer;

    /** What the values of {@code walnotify.since} stand for, until the transaction ends. */
    private Map<String, Position> starts = Map.of();

    /** What the waiting request has asked for and not yet used. */
    private @Nullable CompletableFuture<?> subscription;

    private @Nullable CompletableFuture<Optional<Position>> search;
    private @Nullable Future<?> pause;
    private long firstAsked;
    private boolean asking;
    private String lastState = NOT_IN_PREREQUISITE_STATE;
    private String lastRefusal = "";

    ListenAdmission(ConnectionPair connection, SubscriberRegistry registry, BooleanSupplier onOtherServer) {
        this.connection = connection;
        this.registry = registry;
        this.onOtherServer = onOtherServer;
    }

    /** Whether the last verdict was to wait, and would be again. */
    public boolean isWaiting() {
        return pause != null;
    }

    /** Takes the channels of a request's LISTENs, by the settings that each would run under. */
    Verdict admit(Map<ListenSettings, List<String>> listens) {
        if (listens.isEmpty()) {
            return Verdict.SERVE;
        }
        firstAsked = asking ? firstAsked : System.nanoTime();
        Verdict verdict = Verdict.SERVE;
        for (var each = listens.entrySet().iterator(); verdict == Verdict.SERVE && each.hasNext(); ) {
            var next = each.next();
            verdict = admit(next.getKey(), next.getValue());
        }
        asking = verdict == Verdict.WAIT;
        if (!asking) {
            subscription = null;
            search = null;
        }
        return verdict;
    }

    private Verdict admit(ListenSettings settings, List<String> channels) {
        Optional<String> problem = problemWith(settings);
        if (problem.isPresent()) {
            return refuse(Cause.CANNOT_RESUME.sqlState(), problem.get());
        }
        String outage = registry.outage(settings.needsIds() && registry.hear().wal());
        if (outage != null) {
            lastState = NOT_IN_PREREQUISITE_STATE;
            lastRefusal = "LISTEN is refused while the feed is down. " + outage;
            return Verdict.REFUSE;
        }
        if (onOtherServer.getAsBoolean()) {
            // A feed that outlives its server's restart may have yet to reconnect.
            return waitUpTo(
                    registry.historyLength().isPresent() ? TIMEOUT : Duration.ZERO, null, Subscriptions.OTHER_SERVER);
        }
        if (!settings.needsIds()) {
            return subscribe(channels);
        }
        return settings.since().isEmpty() ? Verdict.SERVE : findStart(settings.since(), channels);
    }

    /** Why a session cannot listen under these settings, whatever the feed's state. */
    Optional<String> problemWith(ListenSettings settings) {
        if (settings.equals(ListenSettings.DEFAULT)) {
            return Optional.empty();
        }
        return settings.problem()
                .or(() -> Optional.of(
                                "This gateway hears only stock NOTIFY, which has no ids and no history. Start it with --hear both.")
                        .filter(reason ->
                                settings.needsIds() && !registry.hear().wal()));
    }

    private Verdict subscribe(List<String> channels) {
        CompletableFuture<?> inForce =
                subscription == null || (subscription.isDone() && !subscription.isCompletedExceptionally())
                        ? registry.subscribe(channels)
                        : subscription;
        subscription = inForce;
        if (!inForce.isDone()) {
            return waitUpTo(
                    TIMEOUT,
                    inForce,
                    "The gateway's own LISTEN on the primary has not taken effect on this server within "
                            + TIMEOUT.toSeconds() + " s. The standby may be behind.");
        }
        return inForce.isCompletedExceptionally() ? refuseFor(inForce) : Verdict.SERVE;
    }

    private Verdict findStart(String since, List<String> channels) {
        Position known = starts.get(since);
        if (known != null) {
            return registry.gapAfter(known, channels)
                    .map(gap -> refuse(Cause.CANNOT_RESUME.sqlState(), gap))
                    .orElse(Verdict.SERVE);
        }
        CompletableFuture<Optional<Position>> found = search == null ? registry.findStart(since, firstAsked) : search;
        search = found.isDone() ? null : found;
        if (!found.isDone()) {
            return waitUpTo(
                    RESUME_TIMEOUT,
                    found,
                    "The history has not been read within " + RESUME_TIMEOUT.toSeconds() + " s.");
        }
        if (found.isCompletedExceptionally()) {
            return refuseFor(found);
        }
        Optional<Position> start = found.join();
        if (start.isEmpty()) {

            return waitUpTo(
                    RESUME_TIMEOUT,
                    null,
                    "This gateway has not reached " + Printable.quote(since) + " within " + RESUME_TIMEOUT.toSeconds()
                            + " s. Its standby may be behind, or the id may be from another cluster.");
        }
        starts = starts.isEmpty() ? new HashMap<>(2) : starts;
        starts.put(since, start.get());
        return findStart(since, channels);
    }

    /** Has the request offered again after a pause that grows with the wait, or sooner if {@code done} completes. */
    private Verdict waitUpTo(Duration limit, @Nullable CompletableFuture<?> done, String otherwise) {
        Duration waited = Duration.ofNanos(System.nanoTime() - firstAsked);
        if (waited.compareTo(limit) >= 0) {
            return refuse(NOT_IN_PREREQUISITE_STATE, otherwise);
        }
        Duration length = done != null
                ? limit.minus(waited).plusMillis(1)
                : Collections.min(List.of(LONGEST_PAUSE, waited.dividedBy(4).plusMillis(1)));
        Future<?> timer = connection.schedule(length, () -> pause = null);
        pause = timer;
        if (done != null) {
            done.whenCompleteAsync(
                    (result, failure) -> {
                        if (timer.cancel(false)) {
                            connection.run(() -> pause = null);
                        }
                    },
                    connection.client().eventLoop());
        }
        return Verdict.WAIT;
    }

    private Verdict refuseFor(CompletableFuture<?> failed) {
        Throwable failure = failed.handle(
                        (result, error) -> error instanceof CompletionException wrapper ? wrapper.getCause() : error)
                .join();
        return refuse(
                failure instanceof Refusal refusal ? refusal.reason().sqlState() : NOT_IN_PREREQUISITE_STATE,
                String.valueOf(requireNonNull(failure).getMessage()));
    }

    private Verdict refuse(String sqlState, String reason) {
        lastState = sqlState;
        lastRefusal = "LISTEN is refused. " + reason;
        return Verdict.REFUSE;
    }

    /** Where a LISTEN that was served under this value starts. Null if none was. */
    @Nullable
    Position startOf(String since) {
        return starts.get(since);
    }

    void transactionEnded() {
        starts = Map.of();
    }

    /** Whether the source carries these channels already. It is asked for those that it does not. */
    boolean isInForce(Collection<String> channels) {
        CompletableFuture<?> inForce = registry.subscribe(channels);
        return inForce.isDone() && !inForce.isCompletedExceptionally();
    }

    /** The error for the last LISTEN that was refused. */
    public Message refusal() {
        return Backend.error(
                "ERROR", lastState, lastRefusal, connection.parameters().encoding());
    }
}
