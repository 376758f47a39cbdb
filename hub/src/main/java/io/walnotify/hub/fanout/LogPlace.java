package io.walnotify.hub.fanout;

import io.walnotify.Position;
import io.walnotify.hub.Denial;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A place in the log. The caller holds the hub's lock, except for {@link #hasUnread}.
 *
 * <p>On each channel, the unread entries run from one entry to the channel's last. So the place is the set of those
 * first entries, and to read is to merge the channels by sequence number. Channels with nothing unread cost nothing.
 */
final class LogPlace {
    /** As a start, this means that nothing is kept for the place. */
    static final long NEVER = Long.MAX_VALUE;

    /** A place counts as reading each time that it has got through this much. */
    private static final int PROGRESS_BYTES = 4 << 20;

    final Listener listener;
    private final NotificationLog log;
    private final FirstUnread firstUnread = new FirstUnread();

    /** It reads the transactions that began to arrive after this sequence number. */
    private long start;

    /** Why it has been ended, with a hole behind it, so that it must read nothing more. */
    @Nullable
    Denial ended;

    /** Whether it would miss something while the stock source is away. */
    boolean needsQueue;

    /** The keys of the patterns that it listens to, which miss stock notifications that have no copy. */
    final Set<String> patterns = new HashSet<>(0);

    /** A long entry that has been read, and is kept for as long as the socket may still need its bytes. */
    private @Nullable Entry beingWritten;

    private long lag;
    private long lagFromBursts;
    private volatile boolean hasUnread;

    private long progressTime;
    private long readSinceProgress;

    LogPlace(NotificationLog log, Listener listener) {
        this.log = log;
        this.listener = listener;
    }

    void requireNotEnded() {
        if (ended != null) {
            throw ended;
        }
    }

    boolean hasUnread() {
        return hasUnread;
    }

    /** The size of what it has not read. */
    long lag() {
        return lag;
    }

    /** The part of the lag that came no faster than it was written. */
    long lagOutsideBursts() {
        return lag - lagFromBursts;
    }

    /** Whether it has read four megabytes, or all there was, within the given time. */
    boolean hasProgressed(Duration within, long nanoTime) {
        return nanoTime - progressTime < within.toNanos();
    }

    long start() {
        return start;
    }

    /** The next entry to read on each channel that has one, in order. */
    List<Entry> firstUnread() {
        return firstUnread.all();
    }

    @Nullable
    Entry firstUnread(String name) {
        return firstUnread.of(log.find(name));
    }

    @Nullable
    Entry next() {
        return firstUnread.earliest();
    }

    /** The position of the next entry to read, if there is one. */
    @Nullable
    Position nextPosition() {
        Entry next = next();
        return next == null ? null : next.item.position();
    }

    /** The position of the next entry of the WAL that it is to be given under a name, if there is one. */
    @Nullable
    Position nextPosition(String name) {
        Entry entry = firstUnread(name);
        while (entry != null && (entry.transaction <= start || entry.kind == Entry.Kind.QUEUED)) {
            entry = entry.next;
        }
        return entry == null ? null : entry.item.position();
    }

    /** Sets the start, and skips the unread transactions that had begun to arrive by then. */
    void startAfter(long sequence) {
        start = sequence;
        for (Entry next = next(); next != null && next.transaction <= start; next = next()) {
            skip(next);
        }
    }

    void subscribe(String channel) {
        log.channel(channel).add(this);
    }

    void unsubscribe(String name) {
        ChannelLog channel = log.find(name);
        if (channel == null) {
            return;
        }
        Entry entry = firstUnread.of(channel);
        firstUnread.set(channel, null);
        while (entry != null) {
            Entry next = entry.next;
            release(entry);
            entry = next;
        }
        channel.remove(this);
        log.forgetIfUnused(channel);
    }

    /** Takes up an entry that was appended to one of its channels. True if it had nothing else to read. */
    boolean offer(Entry entry, long nanoTime) {
        boolean wasCaughtUp = next() == null;
        // Between two entries that it reads there must be none that is not kept for it.
        if (firstUnread.of(entry.channel) == null) {
            if (entry.transaction <= start) {
                return false;
            }
            firstUnread.set(entry.channel, entry);
        }
        retain(entry, nanoTime);
        return wasCaughtUp;
    }

    /** Moves its place on one channel back to just after a sequence number, as far as the log still reaches. */
    void rewind(String name, long after, long nanoTime) {
        ChannelLog channel = log.channel(name);
        Entry first = firstUnread.of(channel);
        for (Entry earlier = first == null ? channel.last : first.previous;
                earlier != null && earlier.sequence > Math.max(after, start);
                earlier = earlier.previous) {
            retain(earlier, nanoTime);
            first = earlier;
        }
        firstUnread.set(channel, first);
    }

    /**
     * Adds the next entries, up to about the given size. Call it only when all that was read before has been written.
     *
     * @param decided an entry whose channel is not wanted is skipped up to this sequence number, and waited at after it
     */
    void read(int size, Predicate<String> wanted, long decided, long nanoTime, List<Entry> entries) {
        finishWriting();

        int bytes = 0;
        for (Entry entry = next(); bytes < size && entry != null; entry = next()) {
            if (!wanted.test(entry.name())) {
                if (entry.sequence > decided) {
                    break;
                }
                skip(entry);
                continue;
            }
            ChannelLog channel = entry.channel;
            long otherChannel = firstUnread.secondSequence();
            while (entry != null && entry.sequence < otherChannel && bytes < size) {
                Entry next = entry.next;
                if (entry.transaction > start) {
                    entries.add(entry);
                }
                bytes += entry.size();
                if (entry.size() >= size) {
                    beingWritten = entry;
                } else {
                    release(entry);
                }
                entry = next;
            }
            firstUnread.set(channel, entry);
        }
        readSinceProgress += bytes;
        if (readSinceProgress >= PROGRESS_BYTES) {
            readSinceProgress = 0;
            progressTime = nanoTime;
        }
    }

    /** Gives up everything that is kept for it, and takes up nothing more. */
    void stop() {
        startAfter(NEVER);
        finishWriting();
    }

    private void skip(Entry skipped) {
        firstUnread.set(skipped.channel, skipped.next);
        release(skipped);
    }

    private void finishWriting() {
        if (beingWritten != null) {
            release(beingWritten);
            beingWritten = null;
        }
    }

    private void retain(Entry entry, long nanoTime) {
        if (lag == 0) {
            hasUnread = true;
            progressTime = nanoTime;
            readSinceProgress = 0;
        }
        lag += entry.size();
        lagFromBursts += entry.inBurst ? entry.size() : 0;
        log.retain(entry);
    }

    private void release(Entry entry) {
        lag -= entry.size();
        lagFromBursts -= entry.inBurst ? entry.size() : 0;
        if (lag == 0) {
            hasUnread = false;
        }
        log.release(entry);
    }
}
