package io.walnotify.gateway.simulation;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** One seed's chance, time and trace. Nothing else in a simulation has any. */
final class World {
    private static final Instant START = Instant.parse("2026-01-01T00:00:00Z");
    private static final int TRACE_LINES = 60;

    final Random random;
    private final List<Supplier<String>> trace = new ArrayList<>();
    private final Set<Integer> pids = new HashSet<>();
    private long nanos;

    World(long seed) {
        random = new Random(seed * 0x9E3779B97F4A7C15L);
    }

    /** Each reading is later than the last, as a real one is. */
    long nanoTime() {
        nanos += 1000;
        return nanos;
    }

    /** The servers' clock. */
    Instant now() {
        return START.plusNanos(nanoTime());
    }

    /** The same for the checker, whose reading takes no time. */
    Instant peek() {
        return START.plusNanos(nanos);
    }

    void pass(Duration time) {
        nanos += time.toNanos();
    }

    boolean oneIn(int count) {
        return random.nextInt(count) == 0;
    }

    int newPid() {
        int pid = 1000 + random.nextInt(1_000_000);
        return pids.add(pid) ? pid : newPid();
    }

    void log(Object who, Object what) {
        long millis = nanos / 1_000_000;
        trace.add(() -> "%7d ms  %s %s".formatted(millis, who, what));
    }

    /** The last lines, or with {@code -Dsimulation.trace=N} that many. */
    String trace() {
        return trace.stream()
                .skip(Math.max(0, trace.size() - Integer.getInteger("simulation.trace", TRACE_LINES)))
                .map(Supplier::get)
                .collect(Collectors.joining("\n"));
    }
}
