package io.walnotify.hub.fanout;

import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One channel's part of the log: who subscribes to it, and the last of its entries, which links to the others. */
final class ChannelLog {
    final String name;

    @Nullable
    Entry last;

    /** How many of its entries are part of the {@link QueueHistory}. */
    int kept;

    /** Most channels have one place, for whom a hash set would take ten times the room. */
    private Set<LogPlace> places = Set.of();

    ChannelLog(String name) {
        this.name = name;
    }

    Set<LogPlace> places() {
        return places;
    }

    void add(LogPlace place) {
        if (places.isEmpty()) {
            places = Set.of(place);
        } else if (!places.contains(place)) {
            places = places instanceof LinkedHashSet ? places : new LinkedHashSet<>(places);
            places.add(place);
        }
    }

    void remove(LogPlace place) {
        if (places.size() > 1) {
            places.remove(place);
        } else if (places.contains(place)) {
            places = Set.of();
        }
    }

    boolean isUnused() {
        return last == null && places.isEmpty();
    }
}
