package io.walnotify.hub.fanout;

import static java.util.Objects.requireNonNull;

import io.walnotify.Lsn;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.source.Pause;
import io.walnotify.hub.source.WalSource;
import io.walnotify.hub.topology.Topology;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds out when all that had committed on the primary at some moment is in the log. A server delivers at the commit, and the hub
 * a little later. So whatever depends on which came first, such as an UNLISTEN, waits for this.
 *
 * <p>It works in rounds, each for all who have asked before it began. While one is overdue the hub is plainly behind, and nobody waits.
 */
public final class CatchUp {
    /** The longest that anyone waits. */
    public static final Duration LIMIT = Duration.ofSeconds(2);

    /** After a failover, the place that a round waits for may never come. */
    private static final Duration LONGEST_ROUND = Duration.ofSeconds(30);

    private static final Logger LOG = LoggerFactory.getLogger(CatchUp.class);
    private static final CompletableFuture<?> DONE = CompletableFuture.completedFuture(null);

    private final Hub hub;
    private final Topology topology;
    private final @Nullable WalSource wal;
    private final Runnable onNews;
    private final AtomicReference<@Nullable CompletableFuture<?>> next = new AtomicReference<>();
    private volatile boolean overdue;

    private @Nullable CompletableFuture<?> round;
    private long startedAt;
    private CompletableFuture<?> queueArrived = DONE;
    private @Nullable Lsn target;

    /** {@code onNews} ends a pause of {@link #step}. */
    public CatchUp(Hub hub, Topology topology, @Nullable WalSource wal, Runnable onNews) {
        this.hub = hub;
        this.topology = topology;
        this.wal = wal;
        this.onNews = onNews;
        hub.catchUp = this::request;
    }

    private CompletableFuture<?> request() {
        if (overdue || hub.availability.outage() != null) {
            return DONE;
        }
        CompletableFuture<?> joined =
                requireNonNull(next.updateAndGet(open -> open == null ? new CompletableFuture<>() : open));
        onNews.run();
        return joined;
    }

    /** For one thread. */
    public Pause step(Duration timeout) {
        CompletableFuture<?> waiters = round == null ? begin() : round;
        if (waiters == null) {
            return new Pause.ForNews(Duration.ofHours(1));
        }
        Duration waited = hub.clocks.since(startedAt);
        boolean over = hub.availability.outage() != null || waited.compareTo(LONGEST_ROUND) > 0 || hasArrived(waited);
        overdue = !over && waited.compareTo(LIMIT) > 0;
        round = over ? null : waiters;
        if (over || overdue) {
            waiters.complete(null);
        }
        return over
                ? Pause.NONE
                : new Pause.ForNews(Duration.ofNanos(Math.min(20_000_000, 50_000 + waited.toNanos() / 8)));
    }

    private @Nullable CompletableFuture<?> begin() {
        CompletableFuture<?> waiters = next.getAndSet(null);
        if (waiters != null) {
            startedAt = hub.clocks.nanoTime();
            target = null;
            queueArrived = hub.availability.isQueueHeard() ? hub.wanted.ping() : DONE;
            queueArrived.thenRun(onNews);
        }
        return waiters;
    }

    /** The WAL comes second, so that it also shows which of the queue's notifications have no copy. */
    private boolean hasArrived(Duration waited) {
        if (!queueArrived.isDone() && hub.availability.isQueueHeard()) {
            return false;
        }
        WalSource source = wal;
        if (source == null
                || !hub.hear().wal()
                || source.usualDelay()
                        .filter(usual -> waited.compareTo(usual) > 0)
                        .isPresent()) {
            return true;
        }
        try {
            Lsn place = target == null ? topology.pastLastCommit() : target;
            target = place;
            return hub.get(state -> state.hasRead(place, source::quietUntil));
        } catch (WalNotifyException e) {
            LOG.debug("It is not known what has committed", e);
            return true;
        }
    }
}
