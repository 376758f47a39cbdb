package io.walnotify.hub.stock;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class WantedChannelsTest {
    private long now;
    private final WantedChannels wanted = new WantedChannels(() -> now, () -> {});

    WantedChannelsTest() {
        wanted.keepWhile("kept"::equals);
    }

    @Test
    void aChannelIsAskedForOnceAndGrantedToAllWhenItIsInForce() {
        CompletableFuture<?> first = wanted.want(List.of("a", "a"));
        CompletableFuture<?> second = wanted.want(List.of("a"));
        WantedChannels.Change change = wanted.nextUnsent();
        assertThat(wanted.nextUnsent()).isNull();
        assertThat(List.of(first, second)).noneMatch(CompletableFuture::isDone);

        change.inForce().complete(null);
        assertThat(List.of(first, second, wanted.want(List.of("a")))).allMatch(CompletableFuture::isDone);
    }

    @Test
    void aChannelIsGivenUpOnlyWithoutListenersAndAfterAWhile() {
        wanted.want(List.of("kept", "dropped", "awaited"));
        wanted.nextUnsent().inForce().complete(null);
        wanted.nextUnsent().inForce().complete(null);
        assertThat(unsent()).containsExactly("LISTEN awaited");
        wanted.dropUnused(Duration.ZERO);
        assertThat(unsent()).isEmpty();

        now += WantedChannels.KEPT_UNUSED.toNanos() + 1;
        wanted.dropUnused(Duration.ZERO);
        assertThat(wanted.want(List.of("dropped"))).isNotDone();
        assertThat(unsent()).containsExactly("UNLISTEN dropped", "LISTEN dropped");
    }

    @Test
    void theHistoryKeepsTheLatestUnusedChannelsForItsLength() {
        Duration history = Duration.ofHours(1);
        wanted.want(List.of("oldest"));
        now++;
        wanted.want(IntStream.range(0, WantedChannels.MOST_UNUSED)
                .mapToObj(Integer::toString)
                .toList());
        Stream.generate(wanted::nextUnsent)
                .takeWhile(Objects::nonNull)
                .forEach(change -> change.inForce().complete(null));

        now += history.toNanos();
        wanted.dropUnused(history);
        assertThat(unsent()).containsExactly("UNLISTEN oldest");

        now += WantedChannels.KEPT_UNUSED.toNanos() + 1;
        wanted.dropUnused(history);
        assertThat(unsent()).hasSize(WantedChannels.MOST_UNUSED);
    }

    @Test
    void aNewConnectionIsGivenEveryChannel() {
        wanted.want(List.of("a", "b"));
        wanted.nextUnsent().inForce().complete(null);
        assertThat(wanted.startOver()).isEqualTo(2);
        assertThat(unsent()).containsExactlyInAnyOrder("LISTEN a", "LISTEN b");
    }

    @Test
    void aNewConnectionIsNotGivenTheChannelsOfEndedListeners() {
        wanted.want(List.of("kept", "ended", "just granted"));
        Stream.generate(wanted::nextUnsent)
                .limit(3)
                .forEach(change -> change.inForce().complete(null));
        wanted.want(List.of("awaited"));
        now += WantedChannels.KEPT_THROUGH_BREAK.toNanos() + 1;
        wanted.want(List.of("just granted"));

        assertThat(wanted.startOver()).isEqualTo(3);
        assertThat(unsent()).containsExactlyInAnyOrder("LISTEN kept", "LISTEN awaited", "LISTEN just granted");
        assertThat(wanted.want(List.of("ended"))).isNotDone();
    }

    @Test
    void pastTheLimitOnlyNewChannelsAreRefused() {
        wanted.want(IntStream.range(0, WantedChannels.LIMIT)
                .mapToObj(Integer::toString)
                .toList());
        assertThat(wanted.want(List.of("one more"))).isCompletedExceptionally();
        assertThat(wanted.want(List.of("7"))).isNotCompletedExceptionally();
    }

    private List<String> unsent() {
        return Stream.generate(wanted::nextUnsent)
                .takeWhile(Objects::nonNull)
                .map(change -> (change.listen() ? "LISTEN " : "UNLISTEN ") + change.channel())
                .toList();
    }
}
