package io.walnotify.replay;

import io.walnotify.Event;
import io.walnotify.Position;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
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
 * <p>A stream owns one thread, which holds the connections and reads ahead by a few megabytes. It keeps the server
 * answered however long the consumer stays away. One thread may {@link #poll}; any may call the other methods.
 *
 * <p>The first event is a {@link io.walnotify.Progress}: from then on, no commit is missed. A durable stream outlives
 * lost connections and neither skips nor repeats an event across them. What it cannot heal, or could get past only by
 * skipping commits, {@link #poll} throws.
 */
public final class NotificationStream implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(NotificationStream.class);
    private static final Duration FIRST_RETRY = Duration.ofMillis(100);
    private static final Duration LONGEST_RETRY = Duration.ofSeconds(5);
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(2);

    private final StreamOptions options;
    private final Mailbox mailbox;
    private final Gauges gauges = new Gauges();
    private final Thread thread = new Thread(this::run, "walnotify-reader");
    private volatile @Nullable Source source;

    private NotificationStream(StreamOptions options) {
        this.options = options;
        this.mailbox = new Mailbox(options.resumeAfter);
    }

    /** Starts to connect, and returns at once. */
    public static NotificationStream open(StreamOptions options) {
        NotificationStream stream = new NotificationStream(options);
        stream.thread.setDaemon(true);
        stream.thread.start();
        return stream;
    }

    /**
     * Checks what a stream with these options needs of its servers, without making or taking a slot.
     *
     * @throws WalNotifyException for the first thing that is wrong
     */
    public static void check(StreamOptions options) {
        try (Source source = Source.connect(options)) {
            source.check();
        }
    }

    /**
     * The next events, as soon as there are any; none if the timeout passes or the stream is closed.
     *
     * @throws WalNotifyException once the stream has failed and all events before the failure have been returned
     */
    public List<Event> poll(Duration timeout) throws InterruptedException {
        return mailbox.take(timeout);
    }

    /**
     * Lets the server discard the WAL before a position, which must be safely stored: the stream can never again
     * resume from an earlier one. A position that {@link #poll} has not reached is ignored.
     */
    public void confirm(Position stored) {
        mailbox.confirm(stored);
    }

    public StreamStatus status() {
        return gauges.status(mailbox.handedOver(), mailbox.oldestCommit(), Instant.now());
    }

    /** Sends the last confirmation if it can, and gives up the slot. */
    @Override
    public void close() {
        mailbox.close();
        try {
            if (gauges.isConnected()) {
                thread.join(CLOSE_TIMEOUT.toMillis());
            }
            Source stuck = source;
            if (stuck != null) {
                stuck.abort();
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
            mailbox.fail(e);
        } catch (InterruptedException | RuntimeException | Error e) {
            mailbox.fail(
                    new WalNotifyException(Kind.OTHER, "The reader failed after " + mailbox.offered() + ": " + e, e));
        } finally {
            gauges.disconnected();
        }
    }

    private void readUntilFailure() throws InterruptedException {
        Duration pause = FIRST_RETRY;
        while (!mailbox.isClosed()) {
            Position before = mailbox.offered();
            try (Source connected = Source.connect(options)) {
                source = connected;
                if (!mailbox.isClosed()) {
                    new Session(connected, mailbox, gauges).run();
                }
            } catch (WalNotifyException e) {
                if (e.kind() != Kind.UNAVAILABLE || options.slot == null || mailbox.isClosed()) {
                    throw e;
                }
                if (gauges.disconnected()) {
                    gauges.reconnecting();
                }
                pause = Objects.equals(before, mailbox.offered()) ? pause : FIRST_RETRY;
                LOG.warn("{} Trying again in {} ms.", e.getMessage(), pause.toMillis());
                mailbox.pause(pause);
                pause = Collections.min(List.of(pause.multipliedBy(2), LONGEST_RETRY));
            }
        }
    }
}
