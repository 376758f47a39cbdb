package io.walnotify.hub.fanout;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Provenance;
import io.walnotify.hub.Denial;
import io.walnotify.hub.Resume;
import io.walnotify.hub.SharedMemory;
import io.walnotify.hub.history.History;
import io.walnotify.hub.history.Since;
import io.walnotify.hub.source.SourceEvent;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ResumptionTest {
    private static final List<String> CHANNELS = List.of("a", "b", "c");
    private final List<Notification> sent = new ArrayList<>();
    private Instant now = Instant.EPOCH;
    private final History history = new History(
            new History.Limits(Duration.ofSeconds(30), SharedMemory.alone(64 * 1024)),
            null,
            (lsn, since) -> false,
            () -> now);
    private final ScriptedFeed feed = new ScriptedFeed(1 << 20, 32 << 20, history);
    private final TestClient client = new TestClient(feed);
    private Position end = new Position(1, 1, new Lsn(8), 0);

    ResumptionTest() {
        feed.dispatch(new SourceEvent.HistoryStarted(end, now, null));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void noHoleNoRepeatAndCommitOrderHoweverReadsAndCommitsInterleave(int seed) {
        Random random = new Random(seed * 0x9E3779B97F4A7C15L);
        IntStream.range(0, 40).forEach(i -> step(random));
        Map<String, Integer> firstOwed = new HashMap<>();
        List<String> heard = new ArrayList<>();
        int lastListen = 0;
        for (String channel : CHANNELS) {
            int after = random.nextInt(sent.size());
            firstOwed.put(channel, after + 1);
            resume(channel, sent.get(after).id());
            lastListen = heard.size();
            for (int steps = random.nextInt(30); steps > 0; steps--) {
                step(random);
                if (random.nextBoolean()) {
                    client.read(1 + random.nextInt(60), heard);
                }
            }
        }
        heard.addAll(client.read());
        List<Integer> numbers = heard.stream().map(Integer::valueOf).toList();

        assertThat(numbers)
                .containsExactlyInAnyOrderElementsOf(IntStream.range(0, sent.size())
                        .filter(i -> i >= firstOwed.get(sent.get(i).channel()))
                        .boxed()
                        .toList());
        assertThat(numbers.subList(lastListen, numbers.size())).isSorted();
        assertThat(client.listener.isResuming()).isFalse();
    }

    static IntStream seeds() {
        return IntStream.rangeClosed(1, 200);
    }

    @Test
    void whatAReaderStillNeedsOutlastsItsTimeButNotTheSize() {
        commit("a", 3);
        resume("a", sent.get(0).id());
        expireAll();
        assertThat(client.read()).containsExactly("1", "2");

        commit("b", 2);
        resume("b", sent.get(3).id());
        commit("c", 500);
        assertThatThrownBy(client::read).isInstanceOf(Denial.class).hasMessageContaining("does not reach back");
    }

    @Test
    void theLastIdOfAnIdleDatabaseStaysWithinReach() {
        commit("a", 2);
        expireAll();

        assertThatThrownBy(() -> find(sent.get(0).id())).hasMessageContaining("does not reach back");
        assertThat(find(sent.get(1).id())).contains(end);
        assertThat(find("30s")).contains(end);
        assertThat(history.footprint()).isLessThan(1000);
    }

    @Test
    void aPositionCountsOnlyOnTheTimelineThatHasIt() {
        feed.dispatch(
                new SourceEvent.TransactionEnded(new Position(1, 1, new Lsn(100), 0)),
                new SourceEvent.TransactionEnded(new Position(1, 2, new Lsn(200), 0)));
        BiFunction<Integer, Integer, String> id =
                (timeline, lsn) -> new Since.Reported(new Position(1, timeline, new Lsn(lsn), 0), now).id();

        assertThat(Stream.of(id.apply(1, 50), id.apply(1, 100), id.apply(2, 101), id.apply(2, 200)))
                .allMatch(known -> find(known).isPresent());
        assertThat(find(id.apply(2, 201))).isEmpty();
        assertThat(Stream.of(id.apply(1, 101), id.apply(1, 300), id.apply(2, 100)))
                .allSatisfy(lost -> assertThatThrownBy(() -> find(lost)).hasMessageContaining("lost in a failover"));
    }

    @Test
    void norDoesItCountWhereAHistoryStartsOnALaterTimeline() {
        Lsn start = new Lsn(100);
        feed.dispatch(
                new SourceEvent.HistoryStarted(new Position(1, 2, start, 0, Provenance.start(5, start)), now, null));
        Position lost = new Position(1, 1, start, 0, Provenance.commit(5, new Lsn(50), now));

        assertThatThrownBy(() -> find(new Since.Reported(lost, now).id())).hasMessageContaining("lost in a failover");
    }

    @Test
    void aPositionCountsOnlyInItsDatabaseAndItsWal() {
        Instant made = Instant.ofEpochSecond(1000);
        Provenance start = Provenance.start(5, new Lsn(0x100), made);
        Provenance rejected = Provenance.commit(5, new Lsn(0x200), made.plusSeconds(2));
        feed.dispatch(
                new SourceEvent.HistoryStarted(new Position(1, 1, new Lsn(0x100), 0, start), now, null),
                new SourceEvent.TransactionEnded(new Position(1, 1, new Lsn(0x230), 0, rejected)),
                new SourceEvent.TransactionEnded(new Position(1, 1, new Lsn(0x300), 0, rejected)));

        assertThat(Stream.of(
                        "p-0000000000000280-1-1",
                        "p-0000000000000280-1-1-5.t.200.3bb94e80-f4a10",
                        "p-0000000000000280-1-1-5.s.240.0-f4a10",
                        "p-0000000000000180-1-1-5.t.80.1-f4628"))
                .allMatch(known -> find(known).isPresent());
        assertThat(new Since.Reported(new Position(1, 1, new Lsn(0x280), 0, rejected), made.plusSeconds(2)).id())
                .isEqualTo("p-0000000000000280-1-1-5.t.200.3bb94e80-f4a10");
        Map.of(
                        "another database", "p-0000000000000280-1-1-6.t.200.3bb94e80-f4a10",
                        "another database, ahead", "p-0000000000000900-1-1-6.s.100.0-f4a10",
                        "another commit", "p-0000000000000280-1-1-5.t.200.3bb94e81-f4a10",
                        "a commit that is gone", "p-0000000000000180-1-1-5.t.140.1-f4a10",
                        "a commit that it never saw", "p-0000000000000280-1-1-5.s.100.0-f4a10",
                        "from before that commit was made", "p-0000000000000280-1-1-5.s.240.0-f4628",
                        "from before the WAL was that long", "p-0000000000000180-1-1-5.t.80.1-f423f")
                .forEach((what, id) ->
                        assertThatThrownBy(() -> find(id), what).hasMessageContaining("not in this cluster's WAL"));
    }

    private void expireAll() {
        for (int i = 0; i < 2; i++) {
            now = now.plusSeconds(60);
            history.expire();
        }
    }

    private Optional<Position> find(String since) {
        return history.find(Since.parse(since), now, 0).join();
    }

    private void resume(String channel, String since) {
        assertThat(client.listener
                        .admission()
                        .admit(List.of(new Admission.Request(
                                List.of(channel), new Resume(since, ""), Hearing.RESUMABLE, OnGap.REFUSE))))
                .isEqualTo(Admission.Verdict.SERVE);
        Subscription.Mark request = client.begin(channel);
        client.listener.commit(
                new ChannelDelta(false, Set.of(channel), Set.of(), Map.of(channel, new Resume(since, ""))),
                request,
                Hearing.RESUMABLE);

        client.listener.transactionEnded(request);
    }

    private void step(Random random) {
        if (end.insideTransaction() && random.nextInt(3) == 0) {
            endTransaction();
        } else {
            send(CHANNELS.get(random.nextInt(CHANNELS.size())));
        }
    }

    private void commit(String channel, int count) {
        IntStream.range(0, count).forEach(i -> send(channel));
        endTransaction();
    }

    private void send(String channel) {
        end = new Position(1, 1, end.lsn(), end.ordinal() + 1);
        String id = "t-%016x-%d-0".formatted(end.lsn().value(), end.ordinal());
        sent.add(new Notification(
                id, channel, Integer.toString(sent.size()), null, Map.of(), 7, 1, now, true, false, end));
        feed.dispatch(new SourceEvent.Notified(sent.get(sent.size() - 1)));
    }

    private void endTransaction() {
        end = new Position(1, 1, new Lsn(end.lsn().value() + 8), 0);
        feed.dispatch(new SourceEvent.TransactionEnded(end));
    }
}
