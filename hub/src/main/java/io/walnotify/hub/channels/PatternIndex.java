package io.walnotify.hub.channels;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Finds the patterns that match a channel. Only those are tried whose literal start the channel has. */
public final class PatternIndex<T> {
    private record Known<T>(ChannelPattern pattern, T value) {}

    private final Map<String, Map<String, Known<T>>> byPrefix = new HashMap<>();

    /** How many prefixes there are of each length. */
    private final NavigableMap<Integer, Integer> lengths = new TreeMap<>();

    public boolean isEmpty() {
        return byPrefix.isEmpty();
    }

    public void put(ChannelPattern pattern, T value) {
        byPrefix.computeIfAbsent(pattern.prefix(), first -> {
                    lengths.merge(first.length(), 1, Integer::sum);
                    return new LinkedHashMap<>(2);
                })
                .put(pattern.text(), new Known<>(pattern, value));
    }

    public void remove(ChannelPattern pattern) {
        String prefix = pattern.prefix();
        Map<String, Known<T>> alike = byPrefix.get(prefix);
        if (alike != null && alike.remove(pattern.text()) != null && alike.isEmpty()) {
            byPrefix.remove(prefix);
            lengths.computeIfPresent(prefix.length(), (length, count) -> count == 1 ? null : count - 1);
        }
    }

    /** How many other patterns have the same literal start, and so are tried whenever this one is. */
    public int countAlike(ChannelPattern pattern) {
        Map<String, Known<T>> alike = byPrefix.getOrDefault(pattern.prefix(), Map.of());
        return alike.size() - (alike.containsKey(pattern.text()) ? 1 : 0);
    }

    public List<T> matching(String channel) {
        List<T> found = new ArrayList<>(0);
        for (int length : lengths.headMap(channel.length(), true).keySet()) {
            for (Known<T> each : byPrefix.getOrDefault(channel.substring(0, length), Map.of())
                    .values()) {
                if (each.pattern().matches(channel)) {
                    found.add(each.value());
                }
            }
        }
        return found;
    }
}
