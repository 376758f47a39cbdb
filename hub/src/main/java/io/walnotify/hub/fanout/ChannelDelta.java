package io.walnotify.hub.fanout;

import io.walnotify.hub.channels.ChannelPattern;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The net effect of committed changes on a set of channels. It takes time in proportion to the changes, however large
 * the set is.
 *
 * @param clears whether all earlier channels are given up
 * @param added in order. One that is also in {@code removed} moves to the end of the order
 * @param since for those added that resume, the value of {@code walnotify.since} at their first LISTEN
 */
public record ChannelDelta(boolean clears, Set<String> added, Set<String> removed, Map<String, String> since) {
    /** One that changes nothing yet. */
    public ChannelDelta(boolean clears) {
        this(clears, new LinkedHashSet<>(), new HashSet<>(), new HashMap<>());
    }

    /** {@code resumeAfter} is empty for a channel that starts with what is new. */
    public void listen(String channel, String resumeAfter) {
        if (added.add(channel) && !resumeAfter.isEmpty()) {
            since.put(channel, resumeAfter);
        }
    }

    /** Gives up the channel, and the pattern that is written the same. */
    public void unlisten(String written) {
        for (String name : List.of(written, ChannelPattern.key(written))) {
            added.remove(name);
            since.remove(name);
            removed.add(name);
        }
    }

    /** Changes a {@link LinkedHashSet}, and returns the channels that it took out. */
    public List<String> applyTo(Set<String> channels) {
        // Not clear(), which takes time in proportion to the most that the set has ever held.
        List<String> dropped = (clears ? channels : removed)
                .stream().filter(channels::contains).toList();
        dropped.forEach(channels::remove);
        channels.addAll(added);
        return dropped;
    }
}
