package io.walnotify.replay;

import io.walnotify.Lsn;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Notices that the server is slow to get through WAL that has no notification in it. pgoutput drops a table's changes only
 * after the server has queued them all and perhaps spilled them to disk, so a bulk write holds up every later commit.
 */
final class DecodingDelay {
    private static final Logger LOG = LoggerFactory.getLogger(DecodingDelay.class);
    private static final Duration FIRST_WARNING = Duration.ofSeconds(5);
    private static final Duration WARNING_INTERVAL = Duration.ofSeconds(30);

    private final SourceMonitor source;
    private final StreamGauges gauges;
    private final Ticker ticker;

    /** Where the server's WAL ended at {@link #since}. */
    private Lsn target = Lsn.ZERO;

    private long since;
    private boolean received;
    private Duration nextWarning = FIRST_WARNING;

    DecodingDelay(SourceMonitor source, StreamGauges gauges, Ticker ticker) {
        this.source = source;
        this.gauges = gauges;
        this.ticker = ticker;
    }

    /** While notifications come, the stream's lag tells how late they are. */
    void notificationReceived() {
        received = true;
    }

    /** Call it about once a second. A walsender that is not busy waits for something else, such as the consumer. */
    void check(Lsn reached, Lsn walEnd) {
        if (received || !target.isAfter(reached) || !source.isWalsenderBusy()) {
            if (!nextWarning.equals(FIRST_WARNING)) {
                LOG.info(
                        "{} has got through the bulk write, after {} s",
                        source.url(),
                        elapsed().toSeconds());
            }
            received = false;
            target = walEnd;
            since = ticker.nanoTime();
            nextWarning = FIRST_WARNING;
            gauges.decodingDelay(Duration.ZERO);
            return;
        }
        Duration delay = elapsed();
        gauges.decodingDelay(delay);
        if (delay.compareTo(nextWarning) >= 0) {
            LOG.warn(
                    "Notifications have waited for {} s while {} decodes a bulk write to tables. It has {} MB of WAL to go, and has spilled {} MB to disk "
                            + "for this slot so far. More logical_decoding_work_mem avoids that; see \"Bulk writes\" in docs/operations.md.",
                    delay.toSeconds(),
                    source.url(),
                    walEnd.bytesAfter(reached) >> 20,
                    source.spilledBytes() >> 20);
            nextWarning = delay.plus(WARNING_INTERVAL);
        }
    }

    private Duration elapsed() {
        return Duration.ofNanos(ticker.nanoTime() - since);
    }
}
