package io.walnotify.replay;

import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.threads.DaemonThreads;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The notifications of one database, in commit order.
 *
 * <pre>{@code
 * var options = StreamOptions.durable(DatabaseUrl.parse(url), new SlotName("search_index"), store.position());
 * try (NotificationStream stream = NotificationStream.open(options)) {
 *     while (running) {
 *         for (Event event : stream.poll(Duration.ofSeconds(1))) {
 *             store.apply(event); // saves event.position() together with the event's effect
 *             stream.confirm(event.position());
 *         }
 *     }
 * }
 * }</pre>
 *
 * <p>A stream owns one thread, which holds the connections and reads ahead by a few megabytes. It keeps answering
 * the server however long the consumer stays away. One thread may {@link #poll}; any may call the other methods.
 *
 * <p>The first event is a {@link io.walnotify.Progress}: from then on, no commit is missed. A durable stream outlives
 * lost connections and neither skips nor repeats an event across them. {@link #poll} throws any failure that a retry
 * cannot cure, or that the stream could get past only by skipping commits.
 */
public final class NotificationStream implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(NotificationStream.class);
    private static final Duration MIN_RETRY_DELAY = Duration.ofMillis(100);
    private static final Duration MAX_RETRY_DELAY = Duration.ofSeconds(5);
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(2);

    private static final int DROP_ATTEMPTS = 20;

    private final StreamOptions options;
    private final EventQueue queue;
    private final StreamGauges gauges = new StreamGauges();
    private final Thread thread = DaemonThreads.named("walnotify-reader").newThread(this::run);
    private volatile @Nullable ReplicationSource source;

    private NotificationStream(StreamOptions options) {
        this.options = options;
        this.queue = new EventQueue(options.resumeAfter);
    }

    /** Starts to connect, and returns at once. */
    public static NotificationStream open(StreamOptions options) {
        NotificationStream stream = new NotificationStream(options);
        stream.thread.start();
        return stream;
    }

    /**
     * Checks what a stream with these options needs of its servers, without making or taking a slot.
     *
     * @throws WalNotifyException for the first thing that is wrong
     */
    public static void check(StreamOptions options) {
        try (ReplicationSource source = ReplicationSource.connect(options, null)) {
            source.check();
        }
    }

    /**
     * The next events, as soon as there are any; none if the timeout passes or the stream is closed.
     *
     * @throws WalNotifyException once the stream has failed and all events before the failure have been returned
     */
    public List<Event> poll(Duration timeout) throws InterruptedException {
        return queue.take(timeout);
    }

    /**
     * Lets the server discard the WAL before a position, which must be safely stored: the stream can never again
     * resume from an earlier one. A position that {@link #poll} has not reached is ignored.
     */
    public void confirm(Position stored) {
        queue.confirm(stored);
    }

    public StreamStatus status() {
        return gauges.status(queue.lastTaken(), queue.oldestCommit(), Instant.now());
    }

    /** How long the server has been decoding WAL without a notification in it, as after a bulk write, while later commits wait. */
    public Duration decodingDelay() {
        return gauges.decodingDelay();
    }

    /** What the stream is waiting for before it can start or go on, such as an open transaction, in whole sentences. */
    public Optional<String> waitingFor() {
        return gauges.waitingFor();
    }

    /**
     * The {@code pg_postmaster_start_time()} of the server that the stream's URL has led to, once it has connected. That
     * is the server on which its transactions are visible, so compare this if the URL's host stands for several.
     */
    public Optional<Instant> serverStartTime() {
        return gauges.serverStartTime();
    }

    /** How far the WAL is known to have nothing after the last event, which is at this position. A Progress says so only later. */
    public Lsn quietUntil(Position last) {
        return gauges.quietUntil(last);
    }

    /** Whether the stream has made its slot. If it has not, its first position may be an old one. */
    public boolean hasCreatedSlot() {
        return gauges.hasCreatedSlot();
    }

    /** Sends the last confirmation if it can, and gives up the slot. */
    @Override
    public void close() {
        queue.close();
        try {
            ReplicationSource streaming = source;
            if (gauges.isConnected()) {
                if (options.slot == null && streaming != null) {
                    streaming.endStream();
                }
                thread.join(CLOSE_TIMEOUT.toMillis());
            }
            ReplicationSource current = source;
            if (current != null) {
                current.abort();
            }
            thread.join(CLOSE_TIMEOUT.toMillis());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void run() {
        try {
            readUntilFailure();
        } catch (CancellationException e) {
            LOG.debug("The stream was closed");
        } catch (WalNotifyException e) {
            queue.fail(e);
        } catch (InterruptedException | RuntimeException | Error e) {
            queue.fail(
                    new WalNotifyException(Kind.OTHER, "The reader failed after " + queue.lastOffered() + ": " + e, e));
        } finally {
            gauges.disconnected();
        }
    }

    private void readUntilFailure() throws InterruptedException {
        Duration pause = MIN_RETRY_DELAY;
        String refusal = null;
        while (!queue.isClosed()) {
            Position before = queue.lastOffered();
            source = null;
            try (ReplicationSource connected = ReplicationSource.connect(options, refusal)) {
                source = connected;
                if (!queue.isClosed()) {
                    connected.startSession(queue, gauges).run();
                }
            } catch (StandbyRefusal e) {
                refusal = e.getMessage();
            } catch (WalNotifyException e) {
                if (e.kind() != Kind.UNAVAILABLE || options.slot == null || queue.isClosed()) {
                    dropSlotOfFailedStart();
                    throw e;
                }
                if (gauges.disconnected()) {
                    gauges.reconnecting();
                }
                gauges.waitingFor(e.getMessage());
                pause = Objects.equals(before, queue.lastOffered()) ? pause : MIN_RETRY_DELAY;
                LOG.warn("{} Trying again in {} ms.", e.getMessage(), pause.toMillis());
                queue.pause(pause);
                pause = Collections.min(List.of(pause.multipliedBy(2), MAX_RETRY_DELAY));
            }
        }
    }

    /** A first start that fails has given nobody a position, and its slot would retain WAL unnoticed. */
    private void dropSlotOfFailedStart() throws InterruptedException {
        ReplicationSource failed = source;
        if (failed == null
                || !failed.hasCreatedSlot()
                || options.slot == null
                || queue.lastOffered() != null
                || queue.isClosed()) {
            return;
        }
        // The server frees the slot a moment after the connection has closed.
        for (int attempt = 1; ; attempt++) {
            try {
                Slots.drop(failed.url(), options.slot);
                return;
            } catch (WalNotifyException e) {
                if (attempt == DROP_ATTEMPTS) {
                    LOG.warn(
                            "The new slot is left behind, and retains WAL until 'walnotify drop-slot' frees it. {}",
                            e.getMessage());
                    return;
                }
                queue.pause(MIN_RETRY_DELAY);
            }
        }
    }
}
