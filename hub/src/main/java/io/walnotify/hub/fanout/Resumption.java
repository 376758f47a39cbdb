package io.walnotify.hub.fanout;

import io.walnotify.Position;
import io.walnotify.hub.Denial;
import io.walnotify.hub.Item;
import io.walnotify.hub.history.Backlog;
import io.walnotify.hub.history.History;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Reads a listener's channels from the history until they have caught up, and then hands them to its place in the live log. A
 * channel is in exactly one of the two at a time. The caller holds the hub's lock, under which both are appended to, so
 * nothing falls between them.
 */
final class Resumption {
    private final LogPlace place;
    private final Backlog backlog;

    /** For {@code names} and {@code onGap}, see {@link Backlog}. */
    Resumption(History history, LogPlace place, Function<Item, @Nullable String> names, Consumer<Denial> onGap) {
        this.place = place;
        backlog = new Backlog(
                history, names, onGap, () -> place.listener.executor().execute(place.listener.wake()));
    }

    void add(String channel, Position start) {
        place.unsubscribe(channel);
        backlog.add(channel, start);
    }

    void remove(String channel) {
        backlog.remove(channel);
    }

    Set<String> channels() {
        return backlog.channels();
    }

    Position positionOf(String channel) {
        return backlog.positionOf(channel);
    }

    /** Whether it has nothing to do until the archive has been read. The lock is not needed. */
    boolean isWaiting() {
        return backlog.isWaiting();
    }

    /** Adds the next entries. It stops at what the listener's other channels have in the live log, to keep the order. */
    Backlog.Outcome read(int size, List<Item> out) {
        Backlog.Outcome outcome = backlog.channels().isEmpty()
                ? Backlog.Outcome.CAUGHT_UP
                : backlog.read(size, place.nextPosition(), out);
        if (outcome == Backlog.Outcome.CAUGHT_UP) {
            // The history may have ended inside a transaction, whose rest is owed too.
            place.startAfter(0);
            backlog.channels().forEach(place::subscribe);
            close();
        }
        return outcome;
    }

    void close() {
        backlog.close();
    }
}
