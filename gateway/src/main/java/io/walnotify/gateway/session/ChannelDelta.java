package io.walnotify.gateway.session;

import io.walnotify.gateway.sql.Command.Change;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** The net effect of committed changes on a set of channels. A channel in both sets moves to the end of the order. */
record ChannelDelta(Set<String> added, Set<String> removed) {
    static ChannelDelta of(List<Change> changes, Set<String> before) {
        ChannelDelta delta = new ChannelDelta(new LinkedHashSet<>(), new HashSet<>());
        for (Change change : changes) {
            if (change.channel() == null) {
                delta.added.clear();
                delta.removed.addAll(before);
            } else if (change.listen()) {
                delta.added.add(change.channel());
            } else {
                delta.added.remove(change.channel());
                delta.removed.add(change.channel());
            }
        }
        return delta;
    }

    void applyTo(Set<String> channels) {
        removed.forEach(channels::remove);
        channels.addAll(added);
    }
}
