package io.walnotify.hub.fanout;

import io.walnotify.hub.Item;
import io.walnotify.hub.SharedMemory;
import io.walnotify.hub.channels.ChannelPattern;
import io.walnotify.hub.channels.PatternIndex;
import io.walnotify.reader.RuleTable;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The entries that are recent, unread or kept, by channel. The caller holds the hub's lock, except for {@link #end}. */
final class NotificationLog {
    /** Recent entries are kept on every channel, for a LISTEN that commits after them. */
    private static final int RECENT_BYTES = 4 << 20;

    /** What a channel takes that the log keeps for its entries alone. */
    private static final int CHANNEL_FOOTPRINT = 192;

    private final Map<String, ChannelLog> channels = new HashMap<>();
    private final PatternIndex<ChannelLog> patterns = new PatternIndex<>();
    private final Deque<Entry> recent = new ArrayDeque<>();
    private volatile long end;

    private long recentLimit = RECENT_BYTES;
    private long recentBytes;
    private long unreadBytes;
    private long footprint;
    private long keptFootprint;

    /** The last sequence number that was given out. */
    long end() {
        return end;
    }

    /** The size of the entries that some place has yet to read. Each counts once. */
    long unreadBytes() {
        return unreadBytes;
    }

    /** The heap that all entries take, but for those that are kept. */
    long footprint() {
        return footprint - keptFootprint;
    }

    long keptFootprint() {
        return keptFootprint;
    }

    /** Has an entry stay for listeners that resume, until {@link #stopKeeping}. */
    void keep(Entry entry) {
        entry.kept = true;
        keptFootprint += entry.footprint() + (entry.channel.kept++ == 0 ? CHANNEL_FOOTPRINT : 0);
    }

    void stopKeeping(Entry entry) {
        entry.kept = false;
        keptFootprint -= entry.footprint() + (--entry.channel.kept == 0 ? CHANNEL_FOOTPRINT : 0);
        dropIfUnused(entry);
    }

    /** A channel's uncopied notifications are linked apart, since they are read even while the rest comes from the history. */
    static String uncopied(String channel) {
        return '\0' + channel;
    }

    ChannelLog channel(String name) {
        return channels.computeIfAbsent(name, first -> {
            ChannelLog made = new ChannelLog(first);
            if (ChannelPattern.isKey(first)) {
                patterns.put(ChannelPattern.ofKey(first), made);
            }
            return made;
        });
    }

    /** No pattern matches walnotify's own channels. */
    static boolean isForPatterns(Item item) {
        return !item.channel().equals(RuleTable.CHANNEL) && !item.channel().equals(Subscription.POSITION_CHANNEL);
    }

    /** See {@link PatternIndex#countAlike}. */
    int countPatternsLike(ChannelPattern pattern) {
        return patterns.countAlike(pattern);
    }

    @Nullable
    ChannelLog find(String name) {
        return channels.get(name);
    }

    boolean hasPlaces(String name) {
        ChannelLog found = channels.get(name);
        return found != null && !found.places().isEmpty();
    }

    void forgetIfUnused(ChannelLog channel) {
        if (channel.isUnused() && channels.remove(channel.name, channel) && ChannelPattern.isKey(channel.name)) {
            patterns.remove(ChannelPattern.ofKey(channel.name));
        }
    }

    /** Uses up a sequence number, so that every later {@link #end} differs from every earlier one. */
    long skipNumber() {
        long number = end + 1;
        end = number;
        return number;
    }

    /** The entry stays recent until the next call at least, so that places can take it up meanwhile. */
    Entry append(Item item, Entry.Kind kind, long transaction, long twin, boolean inBurst, Entry.Before before) {
        trimRecent();
        ChannelLog channel = channel(
                kind == Entry.Kind.UNCOPIED || kind == Entry.Kind.PASSED_COPY
                        ? uncopied(item.channel())
                        : item.channel());
        Entry entry = new Entry(skipNumber(), transaction, channel, item, kind, twin, inBurst, before);
        link(entry);
        recent.add(entry);
        recentBytes += entry.size();
        return entry;
    }

    /** Appends the last entry's item for each pattern that matches it. Places take each one up in {@code offer}, or never. */
    void repeatForPatterns(Entry original, Consumer<Entry> offer) {
        if (patterns.isEmpty() || !isForPatterns(original.item)) {
            return;
        }
        for (ChannelLog pattern : patterns.matching(original.item.wholeChannel())) {
            Entry entry = new Entry(skipNumber(), pattern, original);
            link(entry);
            original.repeats++;
            offer.accept(entry);
            dropIfUnused(entry);
        }
    }

    /** Where there are many hubs, each keeps fewer recent entries. */
    void keepRecent(SharedMemory.Share memory) {
        long limit = Math.min(RECENT_BYTES, Math.max(RECENT_BYTES / memory.sharers(), memory.equalPart() / 4));
        if (limit != recentLimit) {
            recentLimit = limit;
            trimRecent();
        }
    }

    private void trimRecent() {
        while (recentBytes > recentLimit) {
            Entry oldest = recent.remove();
            recentBytes -= oldest.size();
            oldest.recent = false;
            dropIfUnused(oldest);
        }
    }

    private void link(Entry entry) {
        ChannelLog channel = entry.channel;
        if (channel.last == null) {
            footprint += CHANNEL_FOOTPRINT;
        } else {
            channel.last.next = entry;
            entry.previous = channel.last;
        }
        channel.last = entry;
        footprint += entry.footprint();
    }

    void retain(Entry entry) {
        if (entry.readers++ == 0) {
            unreadBytes += entry.size();
        } else if (!entry.shared) {
            entry.shared = true;
        }
    }

    void release(Entry entry) {
        if (--entry.readers == 0) {
            unreadBytes -= entry.size();
            dropIfUnused(entry);
        }
    }

    /** The neighbours are not linked to each other, since a reader must never step over a missing entry. */
    private void dropIfUnused(Entry entry) {
        if (entry.recent || entry.kept || entry.readers > 0 || entry.repeats > 0) {
            return;
        }
        footprint -= entry.footprint();
        if (entry.previous != null) {
            entry.previous.next = null;
            entry.previous = null;
        }
        if (entry.next != null) {
            entry.next.previous = null;
            entry.next = null;
        }
        if (entry.channel.last == entry) {
            entry.channel.last = null;
            footprint -= CHANNEL_FOOTPRINT;
            forgetIfUnused(entry.channel);
        }
        if (entry.original != null) {
            entry.original.repeats--;
            dropIfUnused(entry.original);
        }
    }
}
