package io.walnotify.cli.relay;

import io.walnotify.DatabaseUrl;
import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.NotifyData;
import io.walnotify.reader.StockListener;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Listens natively, and writes what it hears into the WAL, on one thread.
 *
 * <p>Stock NOTIFY keeps nothing, and a relay stores nothing, so it cannot know what came before it began to listen. It
 * therefore writes a gap marker each time it takes a channel up: at its start, as a spare, and after any failure. That
 * also covers a batch whose commit is in doubt, which is never written twice. The marker is written once LISTEN is in
 * force, so whoever reads their state again after it misses nothing.
 */
public final class Relay {
    /**
     * The relay's figures.
     *
     * @param channels how many it serves; none as a spare
     */
    public record Status(boolean connected, int channels, long notifications, long gaps, long reconnects) {}

    private static final Logger LOG = LoggerFactory.getLogger(Relay.class);
    private static final Duration ROUND = Duration.ofSeconds(1);
    private static final Duration FIRST_RETRY = Duration.ofMillis(100);
    private static final Duration LONGEST_RETRY = Duration.ofSeconds(2);
    private static final Duration LONGEST_DRAIN = Duration.ofSeconds(10);

    private final DatabaseUrl url;
    private final Set<String> channels;
    private final Set<String> served = ConcurrentHashMap.newKeySet();
    private final LongAdder notifications = new LongAdder();
    private final LongAdder gaps = new LongAdder();
    private final LongAdder reconnects = new LongAdder();
    private volatile boolean connected;
    private String gapReason = "a relay has taken up the channel, and cannot know what was sent before";

    public Relay(DatabaseUrl url, Set<String> channels) {
        this.url = url;
        this.channels = channels;
    }

    /**
     * Relays until told to stop, and then writes what it has heard.
     *
     * @throws WalNotifyException if the first connection fails, a later one in a way that cannot heal, or the last writes do
     */
    public void run(BooleanSupplier stopping) throws InterruptedException {
        Duration pause = FIRST_RETRY;
        while (!stopping.getAsBoolean()) {
            try (Pen pen = Pen.connect(url, channels);
                    StockListener listener = new StockListener(pen.url())) {
                connected = true;
                pause = FIRST_RETRY;
                serve(pen, listener, stopping);
            } catch (WalNotifyException e) {
                boolean everConnected = connected || reconnects.sum() > 0;
                // OTHER includes a payload that has no UTF-8 form, which ends the listening connection.
                boolean draining = connected && stopping.getAsBoolean();
                if (!everConnected
                        || draining
                        || !Set.of(Kind.UNAVAILABLE, Kind.SERVER, Kind.OTHER).contains(e.kind())) {
                    throw e;
                }
                lose(e);
                LOG.warn("{} Trying again in {} ms.", e.getMessage(), pause.toMillis());
                Thread.sleep(pause.toMillis());
                pause = Collections.min(List.of(pause.multipliedBy(2), LONGEST_RETRY));
            }
        }
    }

    /** Any thread may ask. */
    public Status status() {
        return new Status(connected, served.size(), notifications.sum(), gaps.sum(), reconnects.sum());
    }

    private void serve(Pen pen, StockListener listener, BooleanSupplier stopping) {
        takeUp(pen, listener);
        if (served.size() < channels.size()) {
            LOG.info("Waiting as a spare for {}", names(unserved()));
        }
        long roundStarted = System.nanoTime();
        while (!stopping.getAsBoolean()) {
            copy(listener.read(), pen);
            if (System.nanoTime() - roundStarted > ROUND.toNanos()) {
                takeUp(pen, listener);
                if (listener.isAnswered()) {
                    listener.ping();
                }
                roundStarted = System.nanoTime();
            }
        }
        listener.ping();
        for (long start = System.nanoTime();
                !listener.isAnswered() && System.nanoTime() - start < LONGEST_DRAIN.toNanos(); ) {
            copy(listener.read(), pen);
        }
        if (!listener.isAnswered()) {
            gapReason = "the relay was stopped before it had caught up";
            markGaps(served, pen);
            throw new WalNotifyException(
                    Kind.OTHER, "The relay was stopped before it had caught up, and has written gap markers.");
        }
    }

    private void markGaps(Collection<String> interrupted, Pen pen) {
        pen.write(interrupted.stream()
                .map(channel -> new NotifyData(0, channel, gapReason, null, Map.of(), false, true))
                .toList());
        gaps.add(interrupted.size());
    }

    private void takeUp(Pen pen, StockListener listener) {
        List<String> taken = pen.lock(unserved());
        if (taken.isEmpty()) {
            return;
        }
        taken.forEach(listener::listen);
        while (!listener.isAnswered()) {
            copy(listener.read(), pen);
        }
        markGaps(taken, pen);
        served.addAll(taken);
        LOG.info("Relaying {} on {}", names(taken), pen.url());
    }

    private void copy(List<NotifyData> heard, Pen pen) {
        if (!heard.isEmpty()) {
            pen.write(heard);
            notifications.add(heard.size());
        }
    }

    private void lose(WalNotifyException cause) {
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
