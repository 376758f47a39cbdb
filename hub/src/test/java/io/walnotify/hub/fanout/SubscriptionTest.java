package io.walnotify.hub.fanout;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.hub.Denial;
import io.walnotify.hub.source.SourceEvent;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The invariants that the package's comment names. */
class SubscriptionTest {
    private static final String MEGABYTE = "x".repeat(1 << 20);

    private final ScriptedFeed feed = new ScriptedFeed(64 << 20, 128 << 20);
    private final TestClient client = new TestClient(feed);

    @Test
    void orderAndNoHoleHoldForRandomListenersThatReadAtRandom() {
        Random random = new Random(1);
        List<String> channels = List.of("a", "b", "c", "d");
        record Model(TestClient client, Set<String> channels, List<String> due, List<String> heard) {}
        List<Model> models = Stream.generate(
                        () -> new Model(new TestClient(feed), new HashSet<>(), new ArrayList<>(), new ArrayList<>()))
                .limit(4)
                .toList();
        for (int step = 0; step < 20_000; step++) {
            Model model = models.get(random.nextInt(models.size()));
            String channel = channels.get(random.nextInt(channels.size()));
            int kind = random.nextInt(20);
            if (kind < 12) {
                String payload = channel + step + " ".repeat(random.nextInt(2000));
                feed.commit(channel, payload);
                models.stream().filter(each -> each.channels.contains(channel)).forEach(each -> each.due.add(payload));
            } else if (kind < 18) {
                model.client.read(1 + random.nextInt(5000), model.heard);
            } else if (model.channels.add(channel)) {
                model.client.listen(channel);
            } else {
                model.channels.remove(channel);
                model.client.commit(model.client.begin(), List.of(), List.of(channel));
                model.due
                        .subList(model.heard.size(), model.due.size())
                        .removeIf(payload -> payload.startsWith(channel));
            }
        }
        for (Model model : models) {
            model.heard.addAll(model.client.read());
            assertThat(model.heard).hasSizeGreaterThan(1000).isEqualTo(model.due);
        }
        assertThat(feed.unreadBytes()).isZero();
    }

    @Test
    void noHoleAfterAListenWhoseCommitIsReportedLate() {
        feed.commit("a", "too early");
        Subscription.Mark request = client.begin("a");
        feed.commit("a", "meanwhile");
        IntStream.range(0, 8).forEach(i -> feed.commit("other", MEGABYTE));
        assertThat(client.read()).isEmpty();

        client.commit(request, List.of("a"), List.of());

        assertThat(client.read()).containsExactly("meanwhile");
    }

    @Test
    void aFirstListenStartsAtTheRequestThatCommitsIt() {
        client.begin("a");
        feed.commit("a", "before the server asked for more");
        client.listener.awaitingClient();
        feed.commit("a", "while it waited");
        assertThat(feed.unreadBytes()).isZero();
        Subscription.Mark commit = client.send();
        feed.commit("a", "after COMMIT was sent");

        client.commit(commit, List.of("a"), List.of());

        assertThat(client.read()).containsExactly("after COMMIT was sent");
    }

    @Test
    void aListenThatRollsBackKeepsNothing() {
        Subscription.Mark request = client.begin("a");
        feed.commit("a", "1");
        client.listener.transactionEnded(request);
        feed.commit("a", "2");

        assertThat(client.read()).isEmpty();
        assertThat(feed.unreadBytes()).isZero();
        assertThat(client.listener.footprint()).isZero();
    }

    @Test
    void orderHoldsWhileAPipelinedListenIsUndecided() {
        client.listen("a");
        Subscription.Mark request = client.begin("b");
        feed.commit("a", "1");
        feed.commit("b", "2");
        feed.commit("a", "3");

        assertThat(client.read()).containsExactly("1");
        client.commit(request, List.of("b"), List.of());
        assertThat(client.read()).containsExactly("2", "3");
    }

    @Test
    void whatWasKeptForAListenThatRolledBackHoldsNothingUp() {
        client.listen("a").begin("b");
        feed.commit("b", "unheard");
        feed.commit("a", "1");
        Subscription.Mark rollback = client.send();
        client.send("b");

        client.listener.transactionEnded(rollback);

        assertThat(client.read()).containsExactly("1");
    }

    @Test
    void oneThatAlreadyListensHearsItsWholeTransactionByTheNewSet() {
        client.listen("kept", "dropped").begin();
        Stream.of("added", "dropped", "kept").forEach(channel -> feed.commit(channel, channel));

        client.commit(client.send("added"), List.of("added"), List.of("dropped"));

        assertThat(client.read()).containsExactly("added", "kept");
    }

    @Test
    void wholeTransactions() {
        feed.dispatch(feed.notified("a", "start"));
        client.listen("a");
        feed.commit("a", "end");
        feed.commit("a", "next");

        assertThat(client.read()).containsExactly("next");
    }

    @Test
    void retentionEndsWithTheLastReader() {
        TestClient other = new TestClient(feed).listen("a");
        client.listen("a");
        IntStream.range(0, 20).forEach(i -> feed.commit("a", MEGABYTE));

        assertThat(client.read()).hasSize(20);
        assertThat(feed.hub.log.footprint()).isGreaterThan(20 << 20);
        other.listener.close();
        assertThat(feed.hub.log.footprint()).isLessThan(11 << 20);
        assertThat(feed.unreadBytes()).isZero();
    }

    @Test
    void onlyThoseWithSomethingNewToReadAreWoken() {
        TestClient other = new TestClient(feed).listen("b");
        client.listen("a");
        feed.commit("a", "1");
        feed.commit("a", "2");
        client.read();
        feed.commit("a", "3");

        assertThat(client.wakes).hasValue(2);
        assertThat(other.wakes).hasValue(0);
    }

    @Test
    void aRelaysCopyIsLeftOutWhereTheOriginalIsHeard() {
        client.listen("a");
        feed.dispatch(ScriptedFeed.notified("a", "only copy", Instant.EPOCH, true));
        client.listener.hear(Hearing.OWN_BACKEND);
        feed.dispatch(ScriptedFeed.notified("a", "copy", Instant.EPOCH, true), feed.notified("a", "own"));

        assertThat(client.read()).containsExactly("only copy", "own");
    }

    @Test
    void aRelaysGapMarkerEndsItsChannelsListenersAndAnotherOnlyWarnsThem() {
        client.listen("a");
        feed.dispatch(
                ScriptedFeed.gap("b", true),
                ScriptedFeed.gap("a", false),
                feed.notified("a", "1"),
                ScriptedFeed.gap("a", true));
        List<String> heard = new ArrayList<>();

        assertThatThrownBy(() -> client.read(10_000, heard))
                .isInstanceOfSatisfying(
                        Denial.class, refusal -> assertThat(refusal.reason()).isEqualTo(Denial.Reason.RELAY_GAP));
        assertThat(heard).hasSize(2).endsWith("1");
        assertThat(heard.get(0)).contains("unverified", "away");
    }

    @Test
    void aBreakEndsListenersAndAListenThatMayHaveCommittedDuringIt() {
        client.listen("a");
        TestClient late = new TestClient(feed);
        Subscription.Mark request = late.begin("a");
        feed.dispatch(new SourceEvent.Unavailable("It was cut."));
        assertThat(feed.hub.availability.outage().cause()).isEqualTo("It was cut.");
        feed.dispatch(ScriptedFeed.READY);
        feed.commit("a", "after the hole");

        assertThat(client.endedBy).hasMessageContaining("may be missed. It was cut.");
        assertThatThrownBy(client::read).isSameAs(client.endedBy);
        assertThatThrownBy(() -> late.commit(request, List.of("a"), List.of()))
                .hasMessageContaining("broke before LISTEN committed");
        assertThat(new TestClient(feed).listen("a").endedBy).isNull();
    }
}
