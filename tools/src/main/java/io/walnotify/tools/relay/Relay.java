package io.walnotify.tools.relay;

import io.walnotify.DatabaseUrl;
import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.GapKey;
import io.walnotify.reader.NotifyData;
import io.walnotify.reader.StockListener;
import io.walnotify.schema.ServerModule;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Listens natively, and writes what it hears into the WAL, on one thread.
 *
 * <p>Stock NOTIFY keeps nothing, and a relay stores nothing, so it cannot know what came before it began to listen. It
 * therefore writes a gap marker each time it acquires a channel: at its start, as a spare, and after any failure. That
 * also covers a batch whose commit is in doubt, which is never written twice. The marker is written once LISTEN is in
 * force, so whoever reads their state again after it misses nothing.
 */
public final class Relay {
    /**
     * The relay's figures at one moment.
     *
     * @param channels how many it serves; none as a spare
     */
    public record Status(boolean connected, int channels, long notifications, long gaps, long reconnects) {}

    private static final Logger LOG = LoggerFactory.getLogger(Relay.class);
    private static final Duration LOCK_INTERVAL = Duration.ofSeconds(1);
    private static final Duration MIN_RETRY_DELAY = Duration.ofMillis(100);
    private static final Duration MAX_RETRY_DELAY = Duration.ofSeconds(2);
    private static final Duration DRAIN_TIMEOUT = Duration.ofSeconds(10);

    private final DatabaseUrl url;
    private final Set<String> channels;
    private final @Nullable GapKey gapKey;
    private final Set<String> served = ConcurrentHashMap.newKeySet();
    private final LongAdder notifications = new LongAdder();
    private final LongAdder gaps = new LongAdder();
    private final LongAdder reconnects = new LongAdder();
    private volatile boolean connected;
    private String gapReason = "a relay has taken up the channel, and cannot know what was sent before";

    /** Without {@code gapKey}, its gap markers are not signed, and a gateway only warns of them. */
    public Relay(DatabaseUrl url, Set<String> channels, @Nullable GapKey gapKey) {
        this.gapKey = gapKey;
        this.url = url;
        this.channels = channels;
    }

    /**
     * Relays until told to stop, and then writes what it has heard.
     *
     * @throws WalNotifyException if the first connection fails, a later one in a way that cannot heal, or the last writes do
     */
    public void run(BooleanSupplier stopping) throws InterruptedException {
        Duration retryDelay = MIN_RETRY_DELAY;
        while (!stopping.getAsBoolean()) {
            try (RelayWriter writer = RelayWriter.connect(url, channels);
                    StockListener listener = new StockListener(writer.url())) {
                connected = true;
                if (gapKey == null && reconnects.sum() == 0) {
                    LOG.warn(
                            "Without --gap-key, a gateway's listeners get a WARNING for this relay's gap markers, and stay connected");
                }
                if (reconnects.sum() == 0
                        && ServerModule.read(writer.url()).captureModes().contains("both")) {
                    LOG.warn(
                            "With walnotify.capture = both, the module copies notifications too, so the WAL gets them twice. Stop the relay");
                }
                retryDelay = MIN_RETRY_DELAY;
                serve(writer, listener, stopping);
            } catch (WalNotifyException e) {
                boolean everConnected = connected || reconnects.sum() > 0;
                // OTHER includes a payload that has no UTF-8 form, which ends the listening connection.
                boolean draining = connected && stopping.getAsBoolean();
                if (!everConnected
                        || draining
                        || !Set.of(Kind.UNAVAILABLE, Kind.SERVER, Kind.OTHER).contains(e.kind())) {
                    throw e;
                }
                markDisconnected(e);
                LOG.warn("{} Trying again in {} ms.", e.getMessage(), retryDelay.toMillis());
                Thread.sleep(retryDelay.toMillis());
                retryDelay = Collections.min(List.of(retryDelay.multipliedBy(2), MAX_RETRY_DELAY));
            }
        }
    }

    /** Any thread may ask. */
    public Status status() {
        return new Status(connected, served.size(), notifications.sum(), gaps.sum(), reconnects.sum());
    }

    private void serve(RelayWriter writer, StockListener listener, BooleanSupplier stopping) {
        acquireChannels(writer, listener);
        if (served.size() < channels.size()) {
            LOG.info("Waiting as a spare for {}", names(unserved()));
        }
        long lastLockAttempt = System.nanoTime();
        while (!stopping.getAsBoolean()) {
            copy(listener.read(), writer);
            if (System.nanoTime() - lastLockAttempt > LOCK_INTERVAL.toNanos()) {
                acquireChannels(writer, listener);
                if (listener.isAnswered()) {
                    listener.ping();
                }
                lastLockAttempt = System.nanoTime();
            }
        }
        listener.ping();
        for (long start = System.nanoTime();
                !listener.isAnswered() && System.nanoTime() - start < DRAIN_TIMEOUT.toNanos(); ) {
            copy(listener.read(), writer);
        }
        if (!listener.isAnswered()) {
            gapReason = "the relay was stopped before it had caught up";
            markGaps(served, writer);
            throw new WalNotifyException(
                    Kind.OTHER, "The relay was stopped before it had caught up, and has written gap markers.");
        }
    }

    private void markGaps(Collection<String> interrupted, RelayWriter writer) {
        writer.writeGaps(interrupted, gapReason, gapKey);
        gaps.add(interrupted.size());
    }

    private void acquireChannels(RelayWriter writer, StockListener listener) {
        List<String> taken = writer.lock(unserved());
        if (taken.isEmpty()) {
            return;
        }
        taken.forEach(listener::listen);
        while (!listener.isAnswered()) {
            copy(listener.read(), writer);
        }
        markGaps(taken, writer);
        served.addAll(taken);
        LOG.info("Relaying {} on {}", names(taken), writer.url());
    }

    private void copy(List<NotifyData> heard, RelayWriter writer) {
        if (!heard.isEmpty()) {
            writer.write(heard);
            notifications.add(heard.size());
        }
    }

    private void markDisconnected(WalNotifyException cause) {
        if (connected) {
            reconnects.increment();
            if (!served.isEmpty()) {
                gapReason = "the relay was interrupted at " + Instant.now() + ". " + cause.getMessage();
            }
        }
        connected = false;
        served.clear();
    }

    private List<String> unserved() {
        return channels.stream().filter(channel -> !served.contains(channel)).toList();
    }

    private static String names(List<String> channels) {
        return channels.stream().map(Printable::quote).collect(Collectors.joining(", "));
    }
}
