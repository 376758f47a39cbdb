package io.walnotify.hub.fanout;

import io.walnotify.hub.Resume;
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
 * @param resumes for those added that resume, the settings at their first LISTEN
 */
public record ChannelDelta(boolean clears, Set<String> added, Set<String> removed, Map<String, Resume> resumes) {
    /** One that changes nothing yet. */
    public ChannelDelta(boolean clears) {
        this(clears, new LinkedHashSet<>(), new HashSet<>(), new HashMap<>());
    }

    public void listen(String channel, Resume resume) {
        if (added.add(channel) && !resume.equals(Resume.NONE)) {
            resumes.put(channel, resume);
        }
    }

    /** Gives up the channel, and the pattern that is written the same. */
    public void unlisten(String written) {
        for (String name : List.of(written, ChannelPattern.key(written))) {
            added.remove(name);
            resumes.remove(name);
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
