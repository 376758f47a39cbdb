package io.walnotify.hub.fanout;

import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A place's next entry on each channel that has one. A listener that keeps up has one at most, so the earliest is held apart from the
 * others, and a broadcast neither allocates nor visits a collection for each listener.
 */
final class FirstUnread {
    private record Others(Map<ChannelLog, Entry> byChannel, NavigableSet<Entry> inOrder) {}

    private @Nullable Entry earliest;
    private @Nullable Others others;

    @Nullable
    Entry earliest() {
        return earliest;
    }

    /** The sequence number up to which the earliest's channel can be read before any other. */
    long secondSequence() {
        return others == null || others.inOrder().isEmpty()
                ? Long.MAX_VALUE
                : others.inOrder().first().sequence;
    }

    @Nullable
    Entry of(@Nullable ChannelLog channel) {
        if (earliest != null && earliest.channel.equals(channel)) {
            return earliest;
        }
        return others == null ? null : others.byChannel().get(channel);
    }

    /** With null, the channel has nothing unread. */
    void set(ChannelLog channel, @Nullable Entry entry) {
        remove(channel);
        if (entry == null) {
            return;
        }
        if (earliest == null) {
            earliest = entry;
            return;
        }
        Entry later = entry.sequence < earliest.sequence ? earliest : entry;
        earliest = entry.sequence < earliest.sequence ? entry : earliest;
        if (others == null) {
            others = new Others(new HashMap<>(2), new TreeSet<>(Comparator.comparingLong(each -> each.sequence)));
        }
        others.byChannel().put(later.channel, later);
        others.inOrder().add(later);
    }

    private void remove(ChannelLog channel) {
        if (earliest != null && earliest.channel.equals(channel)) {
            earliest = others == null ? null : others.inOrder().pollFirst();
            if (earliest == null) {
                others = null;
            } else if (others != null) {
                others.byChannel().remove(earliest.channel);
            }
        } else if (others != null) {
            Entry entry = others.byChannel().remove(channel);
            if (entry != null) {
                others.inOrder().remove(entry);
            }
        }
    }

    /** In order. */
    List<Entry> all() {
        return Stream.concat(Stream.ofNullable(earliest), others == null ? Stream.empty() : others.inOrder().stream())
                .toList();
    }
}
