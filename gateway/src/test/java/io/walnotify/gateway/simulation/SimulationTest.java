package io.walnotify.gateway.simulation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** The real sources, hub and sessions in every mode, with no server and no real time. See docs/faults.md. */
class SimulationTest {
    private static final long SEEDS = Long.getLong("simulation.seeds", 10_000);

    @Test
    void everyGuaranteeHoldsForEverySeed() {
        Long only = Long.getLong("simulation.seed");
        LongStream seeds = only == null ? LongStream.range(0, SEEDS) : LongStream.of(only);

        List<AssertionError> failures = seeds.parallel()
                .mapToObj(seed -> catchThrowableOfType(AssertionError.class, () -> Simulation.run(seed)))
                .filter(Objects::nonNull)
                .limit(Integer.getInteger("simulation.failures", 1))
                .toList();

        assertThat(failures).isEmpty();
    }

    /** In these seeds a client notifies itself while its socket is full. */
    @Test
    void theAnswerToANotifyWaitsForRoomInTheSocket() {
        assertThat(LongStream.of(29_972, 42_537))
                .allSatisfy(seed -> assertThatCode(() -> Simulation.run(seed)).doesNotThrowAnyException());
    }

    @Test
    void aSeedRunsTheSameEachTime() {
        assertThat(LongStream.range(0, 100))
                .allSatisfy(seed -> assertThat(Simulation.run(seed).trace())
                        .isNotEmpty()
                        .isEqualTo(Simulation.run(seed).trace()));
    }
}
