package io.walnotify.gateway.proxy;

import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Future;
import io.walnotify.Printable;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.net.SocketEnd;
import io.walnotify.gateway.net.TcpCounters;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.hub.Denial;
import io.walnotify.hub.fanout.Hub;
import io.walnotify.hub.fanout.NamedSubscription;
import io.walnotify.hub.named.Claim;
import io.walnotify.hub.named.Progress;
import io.walnotify.hub.named.Receipts;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Feeds a named subscription's {@link Receipts} from the client's socket, and gives the name up when that has closed. It outlasts the session,
 * since only the way in which the socket closes tells how much the client has read.
 */
final class ReceiptWatch {
    private static final Logger LOG = LoggerFactory.getLogger(ReceiptWatch.class);
    private static final Duration INTERVAL = Duration.ofSeconds(1);

    /** How long a client has to answer the end of its connection, while another waits for the name. */
    private static final Duration LONGEST_UNANSWERED = Duration.ofMillis(1500);

    /** A request that comes sooner after an answer may have been sent before it. */
    private static final Duration ROUND_TRIP = Duration.ofMillis(100);

    private final ConnectionPair connection;
    private final NamedSubscription named;
    private final Hub hub;
    private final Claim claim;
    private final EventLoop loop;
    private final SocketEnd socket;
    private final Receipts receipts;
    private final Future<?> timer;
    private long answeredAt;
    private boolean awaitsAnswer;
    private boolean peerIsSilent;
    private boolean draining;
    private boolean ended;
    private boolean takenOver;

    ReceiptWatch(ConnectionPair connection, NamedSubscription named, Hub hub) {
        this.connection = connection;
        this.named = named;
        this.hub = hub;
        claim = named.claim();
        loop = connection.client().eventLoop();
        socket = SocketEnd.of(connection.client());
        socket.watch();
        // What is aged is one to two of these old, which leaves the last third of the history for the client to come
        // back in.
        receipts = new Receipts(hub.historyLength().orElse(Duration.ZERO).dividedBy(3), now());
        answeredAt = now();
        timer = loop.scheduleWithFixedDelay(
                this::observe, INTERVAL.toMillis(), INTERVAL.toMillis(), TimeUnit.MILLISECONDS);
        claim.ousted().thenAcceptAsync(this::ousted, loop);
    }

    boolean isFor(NamedSubscription other) {
        return named.equals(other);
    }

    private void observe() {
        if (ended || claim.isReleased()) {
            timer.cancel(false);
            return;
        }
        Progress progress = named.progress();
        if (progress == null) {
            return;
        }
        if (receipts.needsCounters(progress)) {
            TcpCounters counters = TcpCounters.of(connection.client());
            peerIsSilent = counters.peerIsSilent();
            receipts.observe(
                    progress,
                    counters.written() + connection.unsentToClient(),
                    isClientBusy() ? Receipts.NOTHING : counters.acknowledged(),
                    now());
        } else {
            receipts.idle(progress, now());
        }
        claim.setReceived(receipts.received());
        if (draining) {
            connection.later().wake();
        }
    }

    /** A driver keeps what it has read to itself while it waits for an answer, and drops it if none comes. */
    private boolean isClientBusy() {
        return (awaitsAnswer || !connection.isIdle()) && now() - answeredAt >= INTERVAL.toNanos();
    }

    /**
     * Stops the deliveries, and says whether all earlier ones are settled. Until then the connection must not end, since pgjdbc drops the
     * notifications that it reads together with an error.
     */
    boolean drain() {
        if (!draining && !claim.isReleased()) {
            draining = true;
            observe();
            loop.schedule(this::observe, INTERVAL.toMillis(), TimeUnit.MILLISECONDS);
        }
        return claim.isReleased() || receipts.isAllSettled();
    }

    boolean isDraining() {
        return draining;
    }

    void answerSent() {
        awaitsAnswer = false;
        Progress progress = claim.isReleased() ? null : named.progress();
        if (progress != null) {
            receipts.answerSent(progress);
            answeredAt = now();
        }
    }

    void requestArrived() {
        awaitsAnswer = true;
        if (now() - answeredAt >= ROUND_TRIP.toNanos() && connection.unsentToClient() == 0) {
            receipts.requestArrived();
        }
        // A request that has to wait is offered again.
        receipts.answerSent(null);
    }

    /** A session that no longer listens, as one in a pool may, is not disturbed. */
    private void ousted(Denial cause) {
        if (claim.isReleased()) {
            return;
        }
        if (!ended && !named.isInUse()) {
            named.release(receipts, Receipts.Ending.CLOSED);
            return;
        }
        takenOver = !ended && cause.reason() == Denial.Reason.TAKEN_OVER;
        connection.end(Refusal.of(cause));
        loop.schedule(this::release, LONGEST_UNANSWERED.toMillis(), TimeUnit.MILLISECONDS);
    }

    /** Call it before the subscription is closed. */
    void sessionEnded() {
        ended = true;
        timer.cancel(false);
        receipts.ended(named.lastProgress());
        if (named.awaitsReceipt()) {
            connection.client().closeFuture().addListener(closed -> loop.execute(this::release));
        } else {
            release();
        }
    }

    private void release() {
        if (claim.isReleased()) {
            return;
        }
        Receipts.Ending ending = ending();
        named.release(receipts, ending);
        if (takenOver && hub.names().logQuota().hasRoom()) {
            LOG.warn(
                    "The connection of {} has been ended, since subscription {} of role {} was taken from it. {}",
                    connection.client().remoteAddress(),
                    Printable.quote(claim.name().name()),
                    Printable.quote(claim.role()),
                    ending == Receipts.Ending.CLOSED
                            ? "Its client was still there, so two processes may share the name."
                            : "Its client did not answer, so its link was probably dead.");
        }
    }

    private Receipts.Ending ending() {
        if (connection.client().isActive()) {
            peerIsSilent = TcpCounters.of(connection.client()).peerIsSilent();
        }
        return switch (socket.outcome()) {
            case CLOSED -> Receipts.Ending.CLOSED;
            case CLOSED_LATE -> Receipts.Ending.LEFT_UNREAD;
            case FAILED -> peerIsSilent ? Receipts.Ending.CUT : Receipts.Ending.LEFT_UNREAD;
            case NONE -> peerIsSilent ? Receipts.Ending.CUT : Receipts.Ending.UNANSWERED;
        };
    }

    private long now() {
        return connection.later().nanoTime();
    }
}
