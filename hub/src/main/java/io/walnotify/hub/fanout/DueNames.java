package io.walnotify.hub.fanout;

import io.walnotify.Position;
import io.walnotify.hub.Item;
import io.walnotify.hub.channels.ChannelPattern;
import io.walnotify.hub.channels.PatternIndex;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Says under which of a subscription's names an item of the history is due. If several match, that is the one which was listened to
 * first among those that reach back to it, so that a name which resumes does not repeat what another has been given.
 */
final class DueNames {
    private record Name(String key, long order, Predicate<Position> reaches) {}

    private final Map<String, Name> names = new HashMap<>(2);
    private @Nullable PatternIndex<Name> patterns;
    private long count;

    /** A name that it has already stays as it is. */
    void add(String key, Predicate<Position> reaches) {
        Name name = new Name(key, count++, reaches);
        if (names.putIfAbsent(key, name) == null && ChannelPattern.isKey(key)) {
            patterns = patterns == null ? new PatternIndex<>() : patterns;
            patterns.put(ChannelPattern.ofKey(key), name);
        }
    }

    void remove(String key) {
        if (names.remove(key) != null && patterns != null && ChannelPattern.isKey(key)) {
            patterns.remove(ChannelPattern.ofKey(key));
        }
    }

    int size() {
        return names.size();
    }

    /** The item's own channel, if no name is due. */
    String nameFor(Item item) {
        if (patterns == null || !NotificationLog.isForPatterns(item)) {
            return item.channel();
        }
        return Stream.concat(
                        Stream.ofNullable(names.get(item.channel())), patterns.matching(item.wholeChannel()).stream())
                .filter(name -> name.reaches().test(item.position()))
                .min(Comparator.comparingLong(Name::order))
                .map(Name::key)
                .orElse(item.channel());
    }
}
