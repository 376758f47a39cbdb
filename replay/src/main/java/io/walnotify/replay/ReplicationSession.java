package io.walnotify.replay;

import static java.util.Objects.requireNonNull;

import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.ReplicationStream;
import io.walnotify.reader.WalMessage;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;

/**
 * Reads one replication connection on the stream's thread. It waits until each transaction is visible, turns its
 * messages into events, and gives those to the consumer.
 *
 * <p>The thread waits in three places: for the socket, for a transaction to become visible, and for room in the sink.
 * In each it calls {@link #maintainConnection} every few dozen milliseconds. That sends the walsender its status
 * updates, and notices on the second connection when the server shuts down. Ending the session then is what lets the
 * server stop, since a walsender waits forever for a client that is not reading.
 */
final class ReplicationSession {
    private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(10);
    private static final int MAX_FAILED_LIVENESS_CHECKS = 3;

    private final StartedStream started;
    private final ReplicationStream stream;
    private final SourceMonitor source;
    private final VisibilityTracker visibility;
    private final EventSink sink;
    private final StreamGauges gauges;
    private final Replayer replayer;
    private final DecodingDelay decodingDelay;
    private final List<Event> pending = new ArrayList<>();

    private final Interval statusInterval;
    private final ProgressPace progress;
    private final Interval serverCheckInterval;
    private final Interval livenessInterval;
    private Lsn confirmed = Lsn.ZERO;
    private int failedLivenessChecks;
    private boolean mayHaveClaims;

    /** The clock gives unordered notifications their timestamp. Every wait and interval goes by the ticker. */
    ReplicationSession(
            StartedStream started,
            SourceMonitor source,
            VisibilityTracker visibility,
            EventSink sink,
            StreamGauges gauges,
            ProgressPace progress,
            Ticker ticker,
            Clock clock) {
        this.started = started;
        this.stream = started.stream();
        this.source = source;
        this.visibility = visibility;
        this.sink = sink;
        this.gauges = gauges;
        mayHaveClaims = !started.temporary();
        replayer = new Replayer(started.position(), started.timelines(), clock, pending::add);
        decodingDelay = new DecodingDelay(source, gauges, ticker);
        statusInterval = new Interval(ReplicationStream.READ_TIMEOUT, ticker);
        this.progress = progress;
        serverCheckInterval = new Interval(Duration.ofSeconds(1), ticker);
        livenessInterval = new Interval(Duration.ofSeconds(1), ticker);
    }

    /**
     * Never returns normally.
     *
     * @throws CancellationException once the sink is closed
     * @throws WalNotifyException if the connection or the server fails
     */
    void run() throws InterruptedException {
        try (visibility) {
            List<WalMessage> first = skipToStart();
            gauges.connected();
            visibility.awaitStart(started.position(), this::maintainConnection);
            pending.add(new Progress(started.position()));
            flush();
            replay(first);
            while (true) {
                flush();
                if (replayer.hasProgress()) {
                    gauges.quiet(requireNonNull(sink.lastOffered()), replayer.reached());
                }
                maintainConnection();
                replay(stream.read());
                requireLiveStream();
            }
        }
    }

    /** Returns what has been read beyond the start. */
    private List<WalMessage> skipToStart() {
        List<WalMessage> beyond = List.of();
        while (!started.check().isDone()) {
            gauges.waitingFor("The stream is reading the WAL before "
                    + started.position().lsn() + " again, to check its position.");
            maintainConnection();
            beyond = started.check().skip(stream.read());
            requireLiveStream();
        }
        return beyond;
    }

    private void replay(List<WalMessage> messages) throws InterruptedException {
        if (messages.isEmpty()) {
            gauges.currentCommitTime(null);
        }
        boolean onlyKeepalives = messages.stream().allMatch(WalMessage.Keepalive.class::isInstance);
        boolean reportProgress = replayer.hasProgress() && progress.tryReport(replayer.reached(), sink.confirmed());
        if (!onlyKeepalives || reportProgress) {
            replayer.setTimelines(visibility.timelines());
        }
        for (WalMessage message : messages) {
            if (message instanceof WalMessage.Begin begin) {
                gauges.currentCommitTime(begin.commitTime());
            } else if (message instanceof WalMessage.Message record) {
                prepareDelivery(record);
            } else if (message instanceof WalMessage.OtherMessage other && other.prefix() != null) {
                prepareDelivery(other.message());
            }
            replayer.accept(message);
        }
        if (reportProgress) {
            replayer.reportProgress();
        }
    }

    private void prepareDelivery(WalMessage.Message record) throws InterruptedException {
        decodingDelay.notificationReceived();
        if (record.transactional()) {
            awaitVisible(replayer.transaction());
            visibility.delivering(replayer.transaction());
        }
    }

    /** Earlier transactions are delivered first, so that they do not wait for this one. */
    private void awaitVisible(WalMessage.Begin transaction) throws InterruptedException {
        if (!visibility.isKnownVisible(transaction)) {
            flush();
            visibility.await(transaction, this::maintainConnection);
        }
    }

    /** Nothing is read while the sink is full, so a slow consumer's backlog stays in the WAL. */
    private void flush() throws InterruptedException {
        while (!pending.isEmpty()) {
            if (sink.offer(pending, ReplicationStream.READ_TIMEOUT)) {
                pending.clear();
            } else {
                maintainConnection();
            }
        }
    }

    /** Once the consumer has stored a position, that shows whose slot it is. */
    private void releaseClaims() {
        if (mayHaveClaims && confirmed.isAfter(Lsn.ZERO)) {
            source.releaseClaims();
            mayHaveClaims = false;
        }
    }

    private void maintainConnection() {
        if (sink.isClosed()) {
            confirm();
            throw new CancellationException();
        }
        if (!statusInterval.tryStart()) {
            return;
        }
        boolean checkServer = serverCheckInterval.tryStart();
        if (checkServer) {
            Lsn walEnd = source.checkServer();
            gauges.walEnd(walEnd);
            decodingDelay.check(replayer.reached(), walEnd);
            visibility.expire();
            confirm();
            releaseClaims();
        }
        // Only a standby's walsender needs waking. One that waits for synchronized_standby_slots logs each update.
        if (checkServer || started.onStandby()) {
            stream.sendStatus(checkServer);
        }
    }

    /** Nobody can resume from a temporary slot, so it follows what was read without waiting for the consumer. */
    private void confirm() {
        Position offered = sink.lastOffered();
        Lsn stored = started.temporary() && offered != null ? offered.lsn() : sink.confirmed();
        if (stored.isAfter(confirmed) && started.check().isDone()) {
            stream.confirm(stored);
            confirmed = stored;
        }
    }

    /** A walsender that works through a large transaction is silent too, so silence alone does not prove a dead link. */
    private void requireLiveStream() {
        if (stream.idleTime().compareTo(IDLE_TIMEOUT) < 0) {
            failedLivenessChecks = 0;
        } else if (livenessInterval.tryStart()) {
            failedLivenessChecks = source.isWalsenderBusy() ? 0 : failedLivenessChecks + 1;
            if (failedLivenessChecks == MAX_FAILED_LIVENESS_CHECKS) {
                throw new WalNotifyException(
                        Kind.UNAVAILABLE,
                        "The stream from " + source.url() + " has been silent for "
                                + stream.idleTime().toSeconds() + " s.");
            }
        }
    }
}
