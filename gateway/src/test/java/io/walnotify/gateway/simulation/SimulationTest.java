package io.walnotify.gateway.simulation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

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

    /** Few seeds reach these. A change to what the simulation draws leads them elsewhere. */
    @ParameterizedTest(name = "{1}")
    @CsvSource(delimiter = '|', textBlock = """
            29972  | a client notifies itself while its socket is full
            42537  | a client notifies itself while its socket is full
            12636  | a subscription reads on from WAL that a failover has lost
            78519  | replay goes back while the feed waits for the rules
            334051 | the servers are restored while the feed waits for the rules
            83494  | a failover loses the places that were stored for a dead link
            103095 | a failover loses the handover of a name
            123888 | a subscription moves to a gateway that has yet to match its last stock notification
            389946 | a subscription resumes past a stock notification that may have been lost
            """)
    void everyGuaranteeHoldsInARareCase(long seed, String what) {
        assertThatCode(() -> Simulation.run(seed)).as(what).doesNotThrowAnyException();
    }

    @Test
    void aSeedRunsTheSameEachTime() {
        assertThat(LongStream.range(0, 100))
                .allSatisfy(seed -> assertThat(Simulation.run(seed).trace())
                        .isNotEmpty()
                        .isEqualTo(Simulation.run(seed).trace()));
    }
}
