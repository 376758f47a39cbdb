package io.walnotify.connect;

import io.walnotify.Position;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.connect.host.Delivery;
import io.walnotify.connect.host.HostSettings;
import io.walnotify.replay.NotificationStream;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.source.SourceTask;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Hands a notification stream to Connect.
 *
 * <p>Each batch ends where a PostgreSQL transaction ends, and is one Kafka transaction. No Kafka transaction stays
 * open between polls, so neither a pause nor a lost database can make one time out.
 */
public final class WalNotifySourceTask extends SourceTask {
    private static final Logger LOG = LoggerFactory.getLogger(WalNotifySourceTask.class);

    /** Connect stops or pauses a task only between polls. A commit ends the wait at once. */
    private static final Duration POLL_TIMEOUT = Duration.ofMillis(250);

    private record Running(
            NotificationStream stream,
            ReadyEvents events,
            RecordBatcher batcher,
            Delivery delivery,
            OffsetConfirmer confirmer,
            TaskMetrics metrics) {}

    private final InFlightLimiter inFlight = new InFlightLimiter();
    private volatile @Nullable Running running;

    /** Apart from the rest, so that it is closed after a start that failed. */
    private volatile @Nullable Destinations destinations;

    @Override
    public String version() {
        return WalNotifySourceConnector.VERSION;
    }

    @Override
    public void start(Map<String, String> config) {
        Settings settings = new Settings(config);
        SettingWarnings.of(config).forEach(LOG::warn);
        // A connector that is deployed already is not validated again.
        SettingChecks.faults(config).forEach(problem -> LOG.warn(problem.message()));
        HostSettings host = HostSettings.of(config);
        Delivery delivery = Delivery.of(host, context.transactionContext());
        Destinations opened = new Destinations(settings, host);
        destinations = opened;
        Map<String, Object> offset = context.offsetStorageReader().offset(Offsets.PARTITION);
        Records records = settings.records(Offsets.topics(offset), opened);
        RecordBatcher batcher = new RecordBatcher(records, settings.logBuffer(), settings.channels(), System::nanoTime);
        NotificationStream stream = NotificationStream.open(settings.stream(offset));
        TaskMetrics metrics = new TaskMetrics(
                config.getOrDefault("name", "walnotify"), stream::status, stream::decodingDelay, Clock.systemUTC());
        metrics.register();
        ReadyEvents events = new ReadyEvents(stream, records, settings.channels(), opened);
        OffsetConfirmer confirmer =
                new OffsetConfirmer(() -> delivery.readOffset(() -> storedPosition(settings.slot())), stream);
        running = new Running(stream, events, batcher, delivery, confirmer, metrics);
    }

    @Override
    public @Nullable List<SourceRecord> poll() throws InterruptedException {
        Running task = running;
        if (task == null || !inFlight.awaitRoom(POLL_TIMEOUT)) {
            return null;
        }
        List<SourceRecord> batch;
        try {
            batch = task.batcher()
                    .add(
                            task.events().poll(POLL_TIMEOUT),
                            task.stream().status().connected());
        } catch (WalNotifyException e) {
            throw new ConnectException(e.getMessage(), e);
        }
        task.metrics().holding(task.events().oldestHeld());
        if (batch.isEmpty()) {
            return null;
        }
        inFlight.add(batch);
        task.metrics().sent(batch);
        return task.delivery().handOver(batch);
    }

    @Override
    public void commitRecord(SourceRecord record, @Nullable RecordMetadata metadata) {
        inFlight.remove(record);
        Running task = running;
        if (task != null) {
            task.metrics().acknowledged(record);
        }
    }

    @Override
    public void commit() {
        Running task = running;
        if (task != null) {
            task.delivery().settled();
            task.confirmer().offsetsMayHaveMoved();
        }
    }

    @Override
    public void stop() {
        Running task = running;
        running = null;
        if (task != null) {
            task.metrics().unregister();
            task.confirmer().close();
            task.delivery().settled();
            task.stream().close();
        }
        Destinations opened = destinations;
        if (opened != null) {
            opened.close();
        }
    }

    /** Null if it is another slot's, as when two processes store their offsets under one name. */
    private @Nullable Position storedPosition(SlotName slot) {
        Map<String, Object> offset = context.offsetStorageReader().offset(Offsets.PARTITION);
        return Offsets.isOf(slot, offset) ? Offsets.resumeAfter(offset) : null;
    }
}
