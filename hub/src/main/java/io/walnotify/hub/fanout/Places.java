package io.walnotify.hub.fanout;

import io.walnotify.hub.Clocks;
import io.walnotify.hub.Denial;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/** The places in the log, of which it ends those that cannot be served. The caller holds the hub's lock. */
final class Places {
    /** A place that has not {@linkplain LogPlace#hasProgressed progressed} in this time has stopped reading. */
    private static final Duration STOPPED = Duration.ofSeconds(10);

    /** The feed waits only for places that have progressed in this time, since everyone else waits with it. */
    private static final Duration WORTH_WAITING = Duration.ofSeconds(2);

    private final NotificationLog log;
    private final FanOutLimits limits;
    private final Clocks clocks;

    /** Those with a channel, and those among them whose LISTEN has committed. */
    private final Set<LogPlace> subscribed = new LinkedHashSet<>();

    private final Set<LogPlace> listening = new LinkedHashSet<>();

    Places(NotificationLog log, FanOutLimits limits, Clocks clocks) {
        this.log = log;
        this.limits = limits;
        this.clocks = clocks;
    }

    Set<LogPlace> listening() {
        return listening;
    }

    boolean isEmpty() {
        return subscribed.isEmpty();
    }

    void register(LogPlace place, boolean subscribes, boolean listens) {
        place.requireNotEnded();
        setMember(subscribed, place, subscribes);
        setMember(listening, place, listens);
    }

    void unregister(LogPlace place) {
        place.stop();
        subscribed.remove(place);
        listening.remove(place);
    }

    void endAll(Predicate<LogPlace> concerned, Denial denial) {
        listening.stream().filter(concerned).toList().forEach(place -> end(place, denial));
    }

    /** Ends those past the lag limit. What came in a burst is not held against one that keeps reading. */
    void endLagging() {
        if (log.unreadBytes() <= limits.maxLag()) {
            return;
        }
        long now = clocks.nanoTime();
        subscribed.stream()
                .filter(place -> place.lag() > limits.maxLag())
                .filter(place -> place.lagOutsideBursts() > limits.maxLag() || !place.hasProgressed(STOPPED, now))
                .toList()
                .forEach(place -> endSlow(place, "the limit is " + limits.maxLag(), "raise --max-lag"));
    }

    /**
     * Ends those furthest behind until the log is within its capacity.
     *
     * @param spareReaders whether to stop at those that keep reading
     * @return false if it stopped there, so that the feed has to wait for them
     */
    boolean makeRoom(boolean spareReaders) {
        long now = clocks.nanoTime();
        log.keepRecent(limits.memory());
        limits.memory().setHeld(log.footprint());
        while (log.footprint() > limits.capacity() && log.unreadBytes() > 0) {
            long furthest = subscribed.stream().mapToLong(LogPlace::lag).max().orElseThrow();
            List<LogPlace> behind = subscribed.stream()
                    .filter(place -> place.lag() >= furthest - furthest / 8)
                    .filter(place -> !spareReaders || !place.hasProgressed(WORTH_WAITING, now))
                    .toList();
            if (behind.isEmpty()) {
                return false;
            }
            String limit = "the furthest when all listeners together passed " + limits.capacity();
            behind.forEach(place -> endSlow(place, limit, "give the gateway a larger heap"));
        }
        return true;
    }

    private void endSlow(LogPlace place, String limit, String remedy) {
        end(
                place,
                new Denial(
                        Denial.Reason.TOO_SLOW,
                        "this listener is " + place.lag() + " bytes of notifications behind, " + limit
                                + ". Read faster, keep transactions short, or " + remedy + "."));
    }

    private void end(LogPlace place, Denial denial) {
        unregister(place);
        place.ended = denial;
        place.listener.executor().execute(() -> place.listener.end().accept(denial));
    }

    private static void setMember(Set<LogPlace> set, LogPlace place, boolean member) {
        if (member) {
            set.add(place);
        } else {
            set.remove(place);
        }
    }
}
