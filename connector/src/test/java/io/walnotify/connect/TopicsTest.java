package io.walnotify.connect;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.internals.Topic;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TopicsTest {
    @ParameterizedTest
    @CsvSource({
        "orders, walnotify.orders",
        "a_b-9, walnotify.a_b-9",
        "heartbeat, walnotify.heartbeat",
        "Orders, walnotify.orders-Xb7e8acdd522e6190ac95",
        "a.b, walnotify.a-b-X2e7336dc8eba87ef472d",
        "Größe Café, walnotify.gro-e-cafe-X642d91704e56dc23a3a9",
        "注文, walnotify.channel-X266125ddb97f1877b7db"
    })
    void namesAreFixed(String channel, String topic) {
        assertThat(topics("walnotify", List.of(), 1).claim(channel)).isEqualTo(topic);
    }

    @Test
    void aLongSlugIsCut() {
        assertThat(topics("p", List.of(), 1).claim("A".repeat(63)))
                .isEqualTo("p." + "a".repeat(40) + "-X1b58d00f5b1fbd2a1884");
    }

    @Test
    void namesAreLegalAndNeverCollideUnderKafkasRules() {
        String prefix = "p".repeat(180);
        Seeds.check(20, random -> {
            Topics topics = topics(prefix, List.of(), Integer.MAX_VALUE);
            Set<String> channels = new HashSet<>(Set.of("heartbeat", "rejected", "-rejected", ".", ".."));
            for (int i = 0; i < 200; i++) {
                String channel = Samples.text(
                        random,
                        random.nextBoolean() ? "a_-" : "aA._- é🐘",
                        random.nextInt(1, random.nextBoolean() ? 4 : 64));
                // A writer can also name a channel after another's topic.
                String imitation = topics.claim(channel).substring(prefix.length() + 1);
                channels.addAll(List.of(channel, imitation));
            }

            assertThat(Stream.concat(
                            channels.stream().map(topics::claim),
                            Stream.of(topics.names().heartbeat(), topics.names().rejected())))
                    .allMatch(Topic::isValid)
                    .map(Topic::unifyCollisionChars)
                    .doesNotHaveDuplicates();
        });
    }

    @Test
    void theFirstRouteThatMatchesTheWholeNameWins() {
        Topics topics = topics("p", Route.parse("user_1=first, user_[0-9]+=users"), 10);

        assertThat(Stream.of("user_1", "user_12", "user_12x").map(topics::claim))
                .containsExactly("p.first", "p.users", "p.user_12x");
    }

    @Test
    void pastTheLimitOnlyRoutesAndKnownTopicsAreServed() {
        Topics topics = topics("p", Route.parse("user_.*=users"), 2);

        assertThat(Stream.of("a", "b", "user_1", "a").map(topics::claim))
                .containsExactly("p.a", null, "p.users", "p.a");
    }

    @Test
    void aTopicStaysClaimedHoweverManyChannelsPass() {
        Topics topics = topics("p", Route.parse("user_.*=users"), 2);
        topics.claim("a");

        assertThat(IntStream.range(0, 20_000)
                        .mapToObj(i -> topics.claim("user_" + i))
                        .distinct())
                .containsExactly("p.users");
        assertThat(Stream.of("b", "a").map(topics::claim)).containsExactly(null, "p.a");
    }

    @Test
    void theCountAndTheTopicsOutlastTheTaskEvenUnderALowerLimit() {
        Topics first = topics("p", List.of(), 2);
        List.of("orders", "Jobs", "late").forEach(first::claim);
        Topics next = new Topics(first.names(), 1, first.stored());

        assertThat(Stream.of("late", "orders", "Jobs").map(next::claim))
                .containsExactly(null, "p.orders", first.claim("Jobs"));
        assertThat(next.stored()).isEqualTo(first.stored());
    }

    @Test
    void whatIsStoredIsBounded() {
        Topics topics = topics("p", List.of(), Integer.MAX_VALUE);
        IntStream.range(0, 2 * Topics.MAX_STORED).forEach(i -> topics.claim("c" + i));

        assertThat(topics.stored()).hasSize(120_000);
    }

    private static Topics topics(String prefix, List<Route> routes, int limit) {
        return new Topics(new TopicNames(prefix, "", routes, Set.of()), limit, "");
    }
}
