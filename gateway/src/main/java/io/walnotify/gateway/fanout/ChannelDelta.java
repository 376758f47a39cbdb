package io.walnotify.gateway.fanout;

import static java.util.Objects.requireNonNull;

import io.walnotify.gateway.sql.Command;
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
    public static ChannelDelta of(List<Command.Change> changes) {
        int afterLastClear = changes.lastIndexOf(Command.Change.UNLISTEN_ALL) + 1;
        ChannelDelta delta =
                new ChannelDelta(afterLastClear > 0, new LinkedHashSet<>(), new HashSet<>(), new HashMap<>());
        for (Command.Change change : changes.subList(afterLastClear, changes.size())) {
            String channel = requireNonNull(change.channel());
            if (change.listen()) {
                if (delta.added.add(channel) && !change.since().isEmpty()) {
                    delta.since.put(channel, change.since());
                }
            } else {
                delta.added.remove(channel);
                delta.since.remove(channel);
                delta.removed.add(channel);
            }
        }
        return delta;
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
