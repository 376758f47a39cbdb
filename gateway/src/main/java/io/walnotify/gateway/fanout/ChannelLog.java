package io.walnotify.gateway.fanout;

import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One channel's part of the log: who subscribes to it, and the last of its entries, which links to the others. */
final class ChannelLog {
    final String name;

    @Nullable
    Entry last;

    /** Most channels have one subscriber, for whom a hash set would take ten times the room. */
    private Set<Subscriber> subscribers = Set.of();

    ChannelLog(String name) {
        this.name = name;
    }

    Set<Subscriber> subscribers() {
        return subscribers;
    }

    void add(Subscriber subscriber) {
        if (subscribers.isEmpty()) {
            subscribers = Set.of(subscriber);
        } else if (!subscribers.contains(subscriber)) {
            subscribers = subscribers instanceof LinkedHashSet ? subscribers : new LinkedHashSet<>(subscribers);
            subscribers.add(subscriber);
        }
    }

    void remove(Subscriber subscriber) {
        if (subscribers.size() > 1) {
            subscribers.remove(subscriber);
        } else if (subscribers.contains(subscriber)) {
            subscribers = Set.of();
        }
    }

    boolean isUnused() {
        return last == null && subscribers.isEmpty();
    }
}
