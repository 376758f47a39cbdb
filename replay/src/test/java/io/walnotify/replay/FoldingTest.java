package io.walnotify.replay;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Seeds;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class FoldingTest {
    private final Folding folding = new Folding();

    @Test
    void aRepeatIsARecordSeenEarlierInTheSameTransaction() {
        Seeds.check(200, random -> {
            Set<Integer> seen = new HashSet<>();
            for (int value : random.ints(random.nextInt(12), 0, 5).toArray()) {
                assertThat(isRepeat(value)).isEqualTo(!seen.add(value));
            }
            folding.endTransaction();
        });
    }

    @Test
    void onlyTheFirstDistinctRecordsAreRemembered() {
        assertThat(IntStream.rangeClosed(1, Folding.LIMIT + 1).filter(this::isRepeat))
                .isEmpty();

        assertThat(isRepeat(1)).isTrue();
        assertThat(isRepeat(Folding.LIMIT)).isTrue();
        assertThat(isRepeat(Folding.LIMIT + 1)).isFalse();
    }

    private boolean isRepeat(int value) {
        return folding.isRepeat(ByteBuffer.allocate(4).putInt(value).array());
    }
}
