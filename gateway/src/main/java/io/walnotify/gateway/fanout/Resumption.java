package io.walnotify.gateway.fanout;

import io.walnotify.Position;
import io.walnotify.gateway.history.Backlog;
import io.walnotify.gateway.history.History;
import io.walnotify.gateway.protocol.Content;
import java.util.List;

/**
 * Reads a listener's channels from the history until they have caught up, and then hands them to its place in the live log. A
 * channel is in exactly one of the two at a time. The caller holds the registry's monitor, under which both are appended to, so
 * nothing falls between them.
 */
final class Resumption {
    private final Subscriber subscriber;
    private final Backlog backlog;

    Resumption(History history, Subscriber subscriber) {
        this.subscriber = subscriber;
        Listener.Connection connection = subscriber.connection;
        backlog = new Backlog(history, () -> connection.loop().execute(connection.wake()));
    }

    void add(String channel, Position start) {
        subscriber.unsubscribe(channel);
        backlog.add(channel, start);
    }

    void remove(String channel) {
        backlog.remove(channel);
    }

    boolean has(String channel) {
        return backlog.channels().contains(channel);
    }

    /** Whether it has nothing to do until the archive has been read. The monitor is not needed. */
    boolean isWaiting() {
        return backlog.isWaiting();
    }

    /** Adds the next entries. It stops at what the listener's other channels have in the live log, to keep the order. */
    Backlog.Outcome read(int size, List<Content> out) {
        Backlog.Outcome outcome = backlog.channels().isEmpty()
                ? Backlog.Outcome.CAUGHT_UP
                : backlog.read(size, subscriber.nextPosition(), out);
        if (outcome == Backlog.Outcome.CAUGHT_UP) {
            // The history may have ended inside a transaction, whose rest is owed too.
            subscriber.startAfter(0);
            backlog.channels().forEach(subscriber::subscribe);
            close();
        }
        return outcome;
    }

    void close() {
        backlog.close();
    }
}
