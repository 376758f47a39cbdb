package io.walnotify.connect;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Event;
import io.walnotify.Gap;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.Rejection;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.kafka.connect.source.SourceRecord;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class RecordBatcherTest {
    private long now = Long.MAX_VALUE - 1;
    private final RecordBatcher batcher =
            new RecordBatcher(Samples.settings().records(""), null, channel -> !channel.equals("excluded"), () -> now);

    @BeforeEach
    void theFirstPositionIsStoredAtOnce() {
        assertThat(add(progress(5, 0))).containsExactly("walnotify-heartbeat 5:0");
    }

    @Test
    void aTransactionIsHeldUntilItEnds() {
        assertThat(add(sent("a", 10, 1), progress(20, 0), sent("b", 20, 1))).containsExactly("walnotify.a 10:1");
        assertThat(add(sent("a", 20, 2))).isEmpty();
        assertThat(add(progress(30, 0))).containsExactly("walnotify.b 20:1", "walnotify.a 20:2");
    }

    @Test
    void smallTransactionsAndUnorderedNotificationsShareABatch() {
        assertThat(add(sent("a", 10, 1), progress(20, 0), sent("a", 20, 1), progress(30, 0), sent("b", 40, 0)))
                .containsExactly("walnotify.a 10:1", "walnotify.a 20:1", "walnotify.b 40:0");
    }

    @Test
    void aTransactionIsSplitAtTheRecordLimit() {
        Event[] most = IntStream.range(1, RecordBatcher.ATOMIC_RECORDS)
                .mapToObj(i -> sent("a", 10, i))
                .toArray(Event[]::new);

        assertThat(add(most)).isEmpty();
        assertThat(add(sent("a", 10, RecordBatcher.ATOMIC_RECORDS), sent("a", 10, RecordBatcher.ATOMIC_RECORDS + 1)))
                .hasSize(RecordBatcher.ATOMIC_RECORDS + 1)
                .endsWith("walnotify.a 10:25000", "walnotify-heartbeat 10:25000");
        assertThat(add(progress(20, 0))).hasSize(1);
    }

    @Test
    void aTransactionIsSplitPastTheByteLimit() {
        String payload = "x".repeat(1_000_000);

        assertThat(IntStream.rangeClosed(1, 17)
                        .filter(i -> !add(Samples.notification("a", payload, Samples.at(10, i)))
                                .isEmpty()))
                .containsExactly(16);
    }

    @Test
    void heartbeatsArePacedAndCarryTheLatestPosition() {
        add(progress(10, 0));
        assertThat(add(progress(20, 0), progress(30, 0))).isEmpty();

        passHeartbeatInterval();
        assertThat(add()).containsExactly("walnotify-heartbeat 30:0");

        passHeartbeatInterval();
        assertThat(add()).isEmpty();
    }

    @Test
    void aHeartbeatNeverTakesTheOffsetBack() {
        add(progress(10, 0), sent("a", 20, 0));
        passHeartbeatInterval();
        assertThat(add()).containsExactly("walnotify-heartbeat 20:0");
    }

    @Test
    void recordsDoNotPutAHeartbeatOffSinceATransformMayDropThem() {
        passHeartbeatInterval();

        assertThat(add(sent("a", 10, 1), progress(20, 0)))
                .containsExactly("walnotify.a 10:1", "walnotify-heartbeat 20:0");
    }

    @Test
    void aHeartbeatFollowsAFullBatchsWorthOfSmallTransactions() {
        String payload = "x".repeat(1_000_000);

        assertThat(IntStream.rangeClosed(1, 40)
                        .filter(i -> add(Samples.notification("a", payload, Samples.at(10 * i, 0)))
                                        .size()
                                == 2))
                .containsExactly(16, 32);
    }

    @Test
    void theRecordsOfAPollShareOneListOfTopics() {
        List<SourceRecord> batch =
                batcher.add(List.of(sent("a", 10, 0), sent("excluded", 20, 0), sent("b", 30, 0)), true);

        assertThat(Offsets.topics(batch.get(0).sourceOffset()))
                .hasSize(2 * Topics.DIGEST_CHARACTERS)
                .isSameAs(Offsets.topics(batch.get(1).sourceOffset()));
    }

    @Test
    void noHeartbeatPassesRecordsThatAreStillHeld() {
        add(sent("a", 10, 1), sent("excluded", 10, 2));
        passHeartbeatInterval();

        assertThat(add(progress(10, 2))).as("after a reconnect").isEmpty();
        assertThat(add(progress(20, 0))).containsExactly("walnotify.a 10:1", "walnotify-heartbeat 20:0");
    }

    @Test
    void theFilterDropsNotificationsAndGapsButNoMalformedRecord() {
        assertThat(add(
                        sent("excluded", 10, 1),
                        new Gap("id", "excluded", "", Samples.TIME, Samples.at(10, 2)),
                        new Gap("id", "a", "", Samples.TIME, Samples.at(10, 3)),
                        new Rejection("id", "", "", Samples.TIME, Samples.at(10, 4)),
                        progress(20, 0)))
                .containsExactly("walnotify-rejected 10:3", "walnotify-rejected 10:4");
    }

    @Test
    void anExcludedUnorderedNotificationMovesTheOffset() {
        add(progress(10, 0));
        passHeartbeatInterval();

        assertThat(add(sent("excluded", 20, 0))).containsExactly("walnotify-heartbeat 20:0");
    }

    private void passHeartbeatInterval() {
        now += RecordBatcher.HEARTBEAT_INTERVAL.toNanos();
    }

    /** The batch, as "topic lsn:ordinal" for each record. */
    private List<String> add(Event... events) {
        return batcher.add(List.of(events), true).stream()
                .map(record -> {
                    Position offset = Offsets.decode(record.sourceOffset());
                    return record.topic() + " " + offset.lsn().value() + ":" + offset.ordinal();
                })
                .toList();
    }

    private static Event sent(String channel, long lsn, long ordinal) {
        return Samples.notification(channel, "p", Samples.at(lsn, ordinal));
    }

    private static Event progress(long lsn, long ordinal) {
        return new Progress(Samples.at(lsn, ordinal));
    }
}
