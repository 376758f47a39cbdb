package io.walnotify.hub.fanout;

import static java.util.Objects.requireNonNull;

import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.hub.Publication;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Finds out which stock notifications have no copy in the WAL, for the subscriptions that hear the copies. It does no I/O.
 *
 * <p>The two carry no common id, so they are matched by sender, channel and payload. The module's copy is in the notification's own
 * transaction, so one that has not come when the WAL has been read past the commit does not exist, or is a relay's and comes later.
 * What cannot be remembered for want of room may be heard twice, but is never lost. Where all are known to be copied, it is counted
 * instead, since both come in the same order.
 */
final class CopyMatcher {
    private static final long CAPACITY = 4 << 20;

    /** A twin that has not come in this time never will. */
    private static final Duration LONGEST_APART = Duration.ofSeconds(60);

    /** A stock notification, and the number that it got when it came. */
    record Waiting(Publication sent, long sequence) {}

    /** The kind of a copy's entry, and the number of its twin or zero. */
    record Twin(Entry.Kind kind, long sequence) {}

    private record Key(int pid, String channel, ByteBuffer payload) {
        Key(Publication sent) {
            this(sent.fields().pid(), sent.channel(), ByteBuffer.wrap(sent.payload()));
        }
    }

    /** The unmatched ones of a kind, by sequence number, and so the oldest first. */
    private static final class Unmatched {
        private record Known(Publication sent, long sequence, long nanoTime) {}

        final Map<Long, Known> inOrder = new LinkedHashMap<>();
        private final Map<Key, Deque<Long>> byContent = new HashMap<>();
        long bytes;

        void add(Publication sent, long sequence, long nanoTime) {
            inOrder.put(sequence, new Known(sent, sequence, nanoTime));
            byContent
                    .computeIfAbsent(new Key(sent), first -> new ArrayDeque<>(1))
                    .add(sequence);
            bytes += sent.footprint();
        }

        /** Takes out the oldest that is equal, and returns its number, or else zero. */
        long take(Publication sent) {
            Key key = new Key(sent);
            Deque<Long> equal = inOrder.isEmpty() ? null : byContent.get(key);
            if (equal == null) {
                return 0;
            }
            long sequence = equal.remove();
            if (equal.isEmpty()) {
                byContent.remove(key);
            }
            bytes -= requireNonNull(inOrder.remove(sequence)).sent().footprint();
            return sequence;
        }

        @Nullable
        Known oldest() {
            return inOrder.isEmpty() ? null : inOrder.values().iterator().next();
        }

        void clear() {
            inOrder.clear();
            byContent.clear();
            bytes = 0;
        }

        /** Returns how many it has dropped for want of room. */
        int trim(long nanoTime) {
            int dropped = 0;
            for (Known oldest = oldest();
                    oldest != null && (bytes > CAPACITY || nanoTime - oldest.nanoTime() > LONGEST_APART.toNanos());
                    oldest = oldest()) {
                dropped += bytes > CAPACITY ? 1 : 0;
                take(oldest.sent());
            }
            return dropped;
        }
    }

    private final Unmatched waiting = new Unmatched();
    private final Unmatched copies = new Unmatched();
    private final Unmatched uncopied = new Unmatched();

    private final Predicate<String> isWanted;
    private final BooleanSupplier allAreCopied;

    /** How many more copies than stock notifications have been dropped unmatched, while all are copied. */
    private long surplus;

    /** {@code isWanted} says of a channel whether its stock notifications may come. */
    CopyMatcher(Predicate<String> isWanted, BooleanSupplier allAreCopied) {
        this.isWanted = isWanted;
        this.allAreCopied = allAreCopied;
    }

    /** For when the queue is heard again, after copies that have no twin. */
    void startCounting() {
        surplus = 0;
    }

    /** For a stream that starts anew, and may bring those copies again. The twins of earlier ones may still come. */
    void dropCopiesAfter(Position start) {
        List<Unmatched.Known> earlier = copies.inOrder.values().stream()
                .filter(copy -> !copy.sent().position().isAfter(start))
                .toList();
        copies.clear();
        earlier.forEach(copy -> copies.add(copy.sent(), copy.sequence(), copy.nanoTime()));
    }

    /** For a break, after which what waits may be in WAL that is lost. */
    void dropWaiting() {
        waiting.clear();
    }

    /** The first stock notification of which it is not yet known whether it has a copy. */
    @Nullable
    Waiting oldestWaiting() {
        Unmatched.Known oldest = waiting.oldest();
        return oldest == null ? null : new Waiting(oldest.sent(), oldest.sequence());
    }

    /** Takes a stock notification that is about to get this number. */
    void stock(Publication sent, long sequence, long nanoTime) {
        copies.trim(nanoTime);
        if (surplus > 0 && allAreCopied.getAsBoolean()) {
            surplus--;
        } else if (copies.take(sent) == 0) {
            waiting.add(sent, sequence, nanoTime);
            while (waiting.bytes > CAPACITY && allAreCopied.getAsBoolean()) {
                waiting.take(requireNonNull(waiting.oldest()).sent());
                surplus--;
            }
        }
    }

    /** The copies after this number whose stock notifications have not come, in order. */
    List<Publication> copiesAhead(long after) {
        return copies.inOrder.entrySet().stream()
                .filter(copy -> copy.getKey() > after)
                .map(copy -> copy.getValue().sent())
                .toList();
    }

    /** Takes a copy that is about to get this number. */
    Twin copy(Publication sent, long sequence, long nanoTime) {
        uncopied.trim(nanoTime);
        long delivered = uncopied.take(sent);
        if (delivered != 0) {
            return new Twin(Entry.Kind.LATE_COPY, delivered);
        }
        if (surplus < 0 && isWanted.test(sent.channel())) {
            surplus++;
            return new Twin(Entry.Kind.COPY, 0);
        }
        long queued = waiting.take(sent);
        if (queued == 0 && isWanted.test(sent.channel())) {
            copies.add(sent, sequence, nanoTime);
            int dropped = copies.trim(nanoTime);
            surplus += allAreCopied.getAsBoolean() ? dropped : 0;
        }
        return new Twin(Entry.Kind.COPY, queued);
    }

    /** Takes out the next that is known to be uncopied once the WAL has been read this far, which is about to get this number. */
    @Nullable
    Waiting nextUncopied(Lsn read, long sequence, long nanoTime) {
        Unmatched.Known oldest = waiting.oldest();
        if (oldest == null || (oldest.sent().arrival().by().lsn().isAfter(read) && waiting.bytes <= CAPACITY)) {
            return null;
        }
        uncopied.add(oldest.sent(), sequence, nanoTime);
        uncopied.trim(nanoTime);
        return new Waiting(oldest.sent(), waiting.take(oldest.sent()));
    }
}
