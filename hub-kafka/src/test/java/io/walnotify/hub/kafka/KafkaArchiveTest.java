package io.walnotify.hub.kafka;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.Provenance;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.Denial;
import io.walnotify.log.LogBatch;
import io.walnotify.log.LogParts;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.MockConsumer;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

class KafkaArchiveTest {
    private static final TopicPartition PARTITION = new TopicPartition("log", 0);
    private static final int WHOLE = 10_000;
    private static final int IN_PARTS = 60;

    private final List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();

    @Test
    void readsOnAcrossARepeat() throws Exception {
        write(at(1, 100), at(1, 200), WHOLE);
        write(at(1, 100), at(1, 150), IN_PARTS);
        write(at(1, 150), at(1, 300), WHOLE);

        assertThat(archiveOfAFeedAt(0).readAfter(at(1, 120)).end()).isEqualTo(at(1, 300));
    }

    @Test
    void aRepeatThatHasYetToPassThePlaceIsNoHole() {
        write(at(1, 100), at(1, 200), WHOLE);
        write(at(1, 100), at(1, 110), WHOLE);

        assertThatThrownBy(() -> archiveOfAFeedAt(0).readAfter(at(1, 120)))
                .isInstanceOf(WalNotifyException.class)
                .hasMessageContaining("still repeating");
    }

    @Test
    void aBreakIsFoundThoughTheFeedCameToItFromInsideTheBatchBefore() throws Exception {
        write(at(1, 100), at(1, 150), WHOLE);
        write(at(1, 150), at(1, 200), IN_PARTS);
        int lastPart = records.size() - 1;
        write(at(2, 180), at(2, 300), WHOLE);
        LogTopic feed = topic();
        feed.seek(lastPart);
        long feedStart = feed.nextBefore(records.size()).offset();

        assertThatThrownBy(() -> archiveOfAFeedAt(feedStart).readAfter(at(1, 120)))
                .isInstanceOf(Denial.class)
                .hasMessageContaining("has a hole after 0/C8");
    }

    private static Position at(int timeline, long lsn) {
        return new Position(7, timeline, new Lsn(lsn), 0, Provenance.start(5, new Lsn(100)));
    }

    private void write(Position from, Position to, int partLength) {
        for (String part :
                LogParts.of(new LogBatch("app", Instant.EPOCH, from, List.of(new Progress(to))), partLength)) {
            var record = new ConsumerRecord<byte[], byte[]>(PARTITION.topic(), 0, records.size(), null, null);
            record.headers().add(LogParts.HEADER, part.getBytes(US_ASCII));
            records.add(record);
        }
    }

    private KafkaArchive archiveOfAFeedAt(long offset) {
        return new KafkaArchive(topic(), () -> offset, () -> Duration.ZERO, null);
    }

    private LogTopic topic() {
        MockConsumer<byte[], byte[]> consumer = new MockConsumer<>("none") {
            @Override
            public synchronized ConsumerRecords<byte[], byte[]> poll(Duration timeout) {
                records.stream().skip(position(PARTITION)).limit(1).forEach(this::addRecord);
                return super.poll(timeout);
            }
        };
        consumer.updateBeginningOffsets(Map.of(PARTITION, 0L));
        consumer.updateEndOffsets(Map.of(PARTITION, (long) records.size()));
        return new LogTopic(
                new KafkaLog(PARTITION.topic(), "none", () -> consumer, Throwable::toString),
                any -> true,
                Clocks.SYSTEM);
    }
}
