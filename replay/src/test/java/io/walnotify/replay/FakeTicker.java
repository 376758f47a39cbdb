package io.walnotify.replay;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.Queue;

/** Time that passes only while the code under test waits, and that runs a test's actions when they are due. */
final class FakeTicker implements Ticker {
    private record Action(long dueNanos, Runnable work) {}

    private static final Duration LIMIT = Duration.ofMinutes(5);

    private final Queue<Action> actions = new PriorityQueue<>(Comparator.comparingLong(Action::dueNanos));
    private long now;

    void atSecond(int second, Runnable work) {
        actions.add(new Action(Duration.ofSeconds(second).toNanos(), work));
    }

    long seconds() {
        return Duration.ofNanos(now).toSeconds();
    }

    @Override
    public long nanoTime() {
        return now;
    }

    @Override
    public void pause(long nanos) {
        now += nanos;
        assertThat(now).as("the time waited, in ns").isLessThan(LIMIT.toNanos());
        while (!actions.isEmpty() && actions.peek().dueNanos() <= now) {
            actions.remove().work().run();
        }
    }
}
