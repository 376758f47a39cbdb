package io.walnotify.it.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Guarantees 1, 2 and 5 and exactly-once, under a seeded series of faults. See docs/faults.md. */
@Execution(ExecutionMode.CONCURRENT)
@Order(1)
class FaultRunIT {
    private static final long SEED = Long.getLong("faults.seed", 1);
    private static final int COUNT = Integer.getInteger("faults.count", Fault.values().length);
    private static final int NOTIFICATIONS = Integer.getInteger("faults.notifications", 20_000);

    /** The writers are paced to send a fault's share of the notifications in about the time that it takes. */
    private static final int SECONDS_PER_FAULT = 5;

    private final Path folder = Checkout.root().resolve("integration-tests/target/faults");
    private final StringBuilder report = new StringBuilder();
    private final long start = System.nanoTime();

    @Test
    @Timeout(value = 1, unit = TimeUnit.DAYS) // Each step has a limit of its own.
    void whatCommitsArrivesOnceInOrderAndWhole() throws Exception {
        assumeTrue(Sandbox.defaultMajor() >= 17, "Failover slots need PostgreSQL 17");
        Files.createDirectories(folder);
        Random random = new Random(SEED);
        List<Fault> plan = Fault.plan(COUNT, random);
        log("Seed " + SEED + (Cluster.WITH_MODULE ? ", with the module: " : ", without the module: ")
                + tally(plan.stream()));

        try (SystemUnderTest system =
                new SystemUnderTest(random, Math.max(100, NOTIFICATIONS / COUNT / SECONDS_PER_FAULT))) {
            try {
                inject(plan, system, random);
                verify(system.finish());
            } finally {
                system.saveLogs(folder);
            }
        }
    }

    private void inject(List<Fault> plan, SystemUnderTest system, Random random) throws IOException {
        system.awaitRecovery();
        for (int i = 1; i <= plan.size(); i++) {
            system.awaitTransactions(random.nextInt(20));
            // After each kind has struck a healthy system, one in four is followed by the next before recovery.
            boolean overlaps = random.nextInt(4) == 0 && i > Fault.values().length && i < plan.size();
            log("Fault " + i + ": " + plan.get(i - 1) + (overlaps ? ", and at once the next" : ""));
            system.inject(plan.get(i - 1), random.nextInt(20));
            if (!overlaps) {
                system.awaitRecovery();
                system.awaitNotifications((long) NOTIFICATIONS * i / plan.size());
            }
        }
        system.awaitNotifications(NOTIFICATIONS);
    }

    private void verify(Outcome outcome) throws IOException {
        List<Violation> violations = outcome.violations();
        log("Done\n" + outcome.summary() + "\nViolations: " + violations.size() + " "
                + tally(violations.stream().map(Violation::kind)));
        Files.write(
                folder.resolve("violations.txt"),
                violations.stream().map(Violation::toString).toList());

        assertThat(violations.stream().limit(20))
                .as("the first violations, with seed %d", SEED)
                .isEmpty();
        assertThat(outcome.interventions())
                .as("operator actions, with seed %d", SEED)
                .isEmpty();
        if (COUNT >= Fault.values().length) {
            assertThat(outcome.endings())
                    .as("a stopped listener is told that it fell behind")
                    .containsKey("53000");
        }
        assertThat(outcome.plugins()).containsOnly(Cluster.WITH_MODULE ? "walnotify" : "pgoutput");
        assertThat(outcome.notifications()).isGreaterThanOrEqualTo(NOTIFICATIONS);
    }

    private static <T> Map<T, Long> tally(Stream<T> kinds) {
        return kinds.collect(Collectors.groupingBy(kind -> kind, TreeMap::new, Collectors.counting()));
    }

    private void log(String line) throws IOException {
        long elapsed = Duration.ofNanos(System.nanoTime() - start).toSeconds();
        report.append("%s %5d s  %s%n".formatted(Instant.now().truncatedTo(ChronoUnit.SECONDS), elapsed, line));
        Files.writeString(folder.resolve("report.txt"), report);
    }
}
