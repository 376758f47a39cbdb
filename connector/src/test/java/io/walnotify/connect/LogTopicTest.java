package io.walnotify.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Event;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.log.LogBatch;
import io.walnotify.log.LogCursor;
import io.walnotify.log.LogParts;
import io.walnotify.reader.MalformedException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import org.apache.kafka.connect.source.SourceRecord;
import org.junit.jupiter.api.Test;

class LogTopicTest {
    private static final String TRANSFORMS = "org.apache.kafka.connect.transforms.";
    private final Settings settings =
            Samples.settings("log.topic.enabled", "true", "channel.exclude", "excluded", "record.max.bytes", "16384");
    private long now;
    private final RecordBatcher batcher =
            new RecordBatcher(settings.records(""), settings.logBuffer(), settings.channels(), () -> now);
    private final LogParts parts = new LogParts();

    @Test
    void theLogHasEveryEventOnceAndNoOffsetIsAheadOfIt() {
        Seeds.check(20, random -> new LogTopicTest().checkLog(random));
    }

    private void checkLog(Random random) {
        LogCursor cursor = new LogCursor(Samples.at(1, 0), Samples.TIME);
        List<Event> sent = new ArrayList<>();
        List<Event> logged = new ArrayList<>();
        batcher.add(List.of(new Progress(cursor.reached())), true);
        for (int lsn = 10; lsn < 500; lsn += 10) {
            for (int ordinal = 1; random.nextInt(3) > 0; ordinal++) {
                sent.add(Samples.notification(
                        random.nextBoolean() ? "a" : "excluded",
                        "x".repeat(random.nextInt(10) == 0 ? 50_000 : 3),
                        Samples.at(lsn, ordinal)));
            }
            sent.add(new Progress(Samples.at(lsn + 5, 0)));
        }
        for (int next = 0; next < sent.size(); ) {
            List<Event> polled = sent.subList(next, next = Math.min(sent.size(), next + random.nextInt(9)));
            now += next == sent.size() ? RecordBatcher.LOG_INTERVAL.toNanos() : random.nextInt(400_000_000);
            Position before = cursor.reached();
            for (SourceRecord record : batcher.add(polled, true)) {
                boolean ofLog = record.topic().equals("walnotify-log");
                assertThat(Offsets.decode(record.sourceOffset()).isAfter(ofLog ? before : cursor.reached()))
                        .isFalse();
                LogBatch batch = ofLog ? read(record) : null;
                if (batch != null) {
                    assertThat(batch.from()).isEqualTo(cursor.reached());
                    logged.addAll(cursor.advance(batch));
                }
            }
        }
        assertThat(logged).isEqualTo(sent);
    }

    @Test
    void anIdleConnectorWritesEverySecondWhileItIsConnected() {
        assertThat(batcher.add(List.of(), true)).as("before the stream's start").isEmpty();
        batcher.add(List.of(new Progress(Samples.at(1, 0))), true);
        assertThat(batcher.add(List.of(), true)).isEmpty();
        now += RecordBatcher.LOG_INTERVAL.toNanos();

        assertThat(batcher.add(List.of(), false)).isEmpty();
        assertThat(batcher.add(List.of(), true))
                .singleElement()
                .satisfies(record -> assertThat(read(record).events()).isEmpty());
    }

    @Test
    void aTransformOrHeaderConverterThatWouldDamageItIsRefused() {
        assertThat(problem(
                        "transforms.t.type",
                        TRANSFORMS + "RegexRouter",
                        "transforms.t.regex",
                        "(.*)",
                        "transforms.t.replacement",
                        "x.$1"))
                .get()
                .asString()
                .contains("moves or damages", "walnotify-log");
        assertThat(problem("transforms.t.type", TRANSFORMS + "DropHeaders", "transforms.t.headers", "walnotify.log"))
                .isPresent();
        assertThat(problem("header.converter", "org.apache.kafka.connect.json.JsonConverter"))
                .get()
                .asString()
                .contains("SimpleHeaderConverter");
        assertThat(problem("transforms.t.type", TRANSFORMS + "HoistField$Value", "transforms.t.field", "f"))
                .isEmpty();
    }

    private static Optional<String> problem(String... namesAndValues) {
        Map<String, String> config = Samples.config(namesAndValues);
        config.putAll(Map.of("log.topic.enabled", "true", "transforms", "t"));
        return ConnectorSettings.error(config);
    }

    private LogBatch read(SourceRecord record) {
        assertThat(record.kafkaPartition()).isZero();
        try {
            LogParts.Joined joined = parts.add(
                    ((String) record.headers().lastWithName(LogParts.HEADER).value()).getBytes(UTF_8), 0);
            return joined == null ? null : joined.batch();
        } catch (MalformedException e) {
            throw new AssertionError(e);
        }
    }
}
