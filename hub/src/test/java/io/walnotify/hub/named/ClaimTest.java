package io.walnotify.hub.named;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.hub.history.Place;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class ClaimTest {
    private final Claim claim = new Claim(new SubscriptionName(10, "one"), "role", news -> {});

    ClaimTest() {
        claim.listens("a", at(10));
        claim.listens("b", at(10));
    }

    @Test
    void onlyAChannelThatHasReachedTheCommonPlaceFollowsItAndThenNothingIsStored() {
        claim.setReceived(new Progress(at(30), Map.of("b", at(15)), 1));
        assertThat(changesAt(20).places()).isEqualTo(Map.of("a", Claim.FOLLOWS, "b", id(15)));

        claim.setReceived(new Progress(at(40), Map.of(), 2));
        assertThat(changesAt(30).places()).isEqualTo(Map.of("b", Claim.FOLLOWS));
        assertThat(changesAt(40)).isNull();

        assertThat(changesAt(50).places()).isEqualTo(Map.of("a", id(40), "b", id(40)));
    }

    @Test
    void neitherACommonPlaceNorProgressFromBeforeItsListenCountsForAChannel() {
        claim.listens("late", at(35));
        claim.setReceived(new Progress(at(30), Map.of(), 1));
        assertThat(changesAt(20).places()).containsEntry("late", id(35));

        claim.setReceived(new Progress(at(40), Map.of(), 1));
        assertThat(changesAt(30).places()).isEqualTo(Map.of("late", id(40)));
    }

    @Test
    void whatAFailedRoundWasToStoreIsStoredByALaterOne() {
        CompletableFuture<?> first = claim.begin("first", at(20).place());
        claim.forget("b");
        Claim.Changes lost = changesAt(5);
        CompletableFuture<?> second = claim.begin("second", at(21).place());
        claim.storeAllAgain(lost);
        claim.storeAllAgain(changesAt(5));

        Claim.Changes again = changesAt(5);
        assertThat(again.places()).containsOnlyKeys("a", "first", "second");
        assertThat(again.forgotten()).containsExactly("b");
        assertThat(List.of(first, second)).noneMatch(CompletableFuture::isDone);
        again.stored().complete(null);
        assertThat(List.of(first, second)).allMatch(CompletableFuture::isDone);
    }

    @Test
    void afterAFailureTheGrantedPlacesAreStoredAgainUnlessThePrimaryLacksTheirWal() {
        claim.grant(Map.of("kept", id(3), "lost", id(8), "dropped", id(4), "garbled", "?"));
        claim.forget("dropped");
        assertThat(changesAt(5).places()).containsOnlyKeys("a", "b");

        claim.storeAllAgain(null);
        Claim.Changes again = claim.takeChanges(at(5), wal -> wal.lsn().value() == 8, null);

        assertThat(again.places()).isEqualTo(Map.of("a", id(10), "b", id(10), "kept", id(3), "garbled", "?"));
        assertThat(again.ifMissing()).isEqualTo(Map.of("lost", id(8)));
        assertThat(changesAt(5)).isNull();
    }

    private Claim.Changes changesAt(long common) {
        return claim.takeChanges(at(common), place -> false, null);
    }

    private static String id(long sequence) {
        return at(sequence).place().id();
    }

    private static Progress.Point at(long sequence) {
        return new Progress.Point(sequence, new Place(new Position(1, 1, new Lsn(sequence), 0), Instant.EPOCH, null));
    }
}
