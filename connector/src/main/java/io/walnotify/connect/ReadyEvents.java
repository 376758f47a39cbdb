package io.walnotify.connect;

import static java.util.Objects.requireNonNullElse;

import io.walnotify.Event;
import io.walnotify.Notification;
import io.walnotify.replay.NotificationStream;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Polls a stream, and holds its events back until the limits of their topics are known. */
final class ReadyEvents {
    private final NotificationStream stream;
    private final Records records;
    private final Predicate<String> channels;
    private final Destinations destinations;
    private final Map<String, Integer> topics = new HashMap<>();
    private List<Event> held = List.of();

    ReadyEvents(NotificationStream stream, Records records, Predicate<String> channels, Destinations destinations) {
        this.stream = stream;
        this.records = records;
        this.channels = channels;
        this.destinations = destinations;
    }

    /** Waits up to the timeout for events, and as long again for Kafka. */
    List<Event> poll(Duration timeout) throws InterruptedException {
        if (held.isEmpty()) {
            held = stream.poll(timeout);
            topics.clear();
            for (Event event : held) {
                if (event instanceof Notification notification && channels.test(notification.channel())) {
                    records.topicOf(notification)
                            .ifPresent(topic ->
                                    topics.merge(topic, requireNonNullElse(notification.partition(), 0), Math::max));
                }
            }
        }
        if (held.isEmpty() || !destinations.await(topics, timeout)) {
            return List.of();
        }
        int count = 0;
        for (long footprint = 0; count < held.size() && footprint < records.footprintAtOnce(); count++) {
            footprint += held.get(count).footprint();
        }
        List<Event> ready = held.subList(0, count);
        held = List.copyOf(held.subList(count, held.size()));
        return ready;
    }

    /** The time of the oldest notification that is held back, or null if none is. */
    @Nullable
    Instant oldestHeld() {
        for (Event event : held) {
            if (event instanceof Notification notification) {
                return notification.time();
            }
        }
        return null;
    }
}
