package io.walnotify.replay;

import io.walnotify.DatabaseUrl;
import io.walnotify.Position;
import io.walnotify.SlotName;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a {@link NotificationStream} reads. Immutable: each method returns a changed copy. */
public final class StreamOptions {
    final DatabaseUrl database;
    final @Nullable SlotName slot;
    final @Nullable Position resumeAfter;
    final @Nullable DatabaseUrl primary;
    final List<DatabaseUrl> waitFor;
    final Duration gather;
    final @Nullable String owner;

    private StreamOptions(
            DatabaseUrl database,
            @Nullable SlotName slot,
            @Nullable Position resumeAfter,
            @Nullable DatabaseUrl primary,
            List<DatabaseUrl> waitFor,
            Duration gather,
            @Nullable String owner) {
        this.gather = gather;
        this.owner = owner;
        this.database = database;
        this.slot = slot;
        this.resumeAfter = resumeAfter;
        this.primary = primary;
        this.waitFor = waitFor;
    }

    /** From now on, through a temporary slot. The stream needs no confirming, and fails if its connection does. */
    public static StreamOptions temporary(DatabaseUrl database) {
        return new StreamOptions(database, null, null, null, List.of(), Duration.ZERO, null);
    }

    /**
     * Through a slot that outlives the stream, which reconnects by itself.
     *
     * @param resumeAfter the last position stored. With null, the stream starts where the slot stands, and makes the
     *     slot if there is none.
     */
    public static StreamOptions durable(DatabaseUrl database, SlotName slot, @Nullable Position resumeAfter) {
        return new StreamOptions(database, slot, resumeAfter, null, List.of(), Duration.ZERO, null);
    }

    /** Names a standby's primary. It is asked for the record that a new slot waits for, and is decoded if the standby cannot be. */
    public StreamOptions withPrimary(@Nullable DatabaseUrl url) {
        return new StreamOptions(
                database,
                slot,
                resumeAfter,
                url == null ? null : url.withDefaultsFrom(database),
                waitFor,
                gather,
                owner);
    }

    /** Holds each transaction back until all of these standbys show it. */
    public StreamOptions waitingFor(List<DatabaseUrl> standbys) {
        List<DatabaseUrl> each = standbys.stream()
                .flatMap(url -> url.hosts().stream().map(url.withDefaultsFrom(database)::at))
                .toList();
        return new StreamOptions(database, slot, resumeAfter, primary, each, gather, owner);
    }

    /** Past 1,000 commits a second, reads only once in this period, of up to 50 ms, so that events come in batches. */
    public StreamOptions gathering(Duration period) {
        if (period.isNegative() || period.toMillis() > 50) {
            throw new IllegalArgumentException("the period is 0 to 50 ms, not " + period);
        }
        return new StreamOptions(database, slot, resumeAfter, primary, waitFor, period, owner);
    }

    /**
     * Takes a slot that exists already only if a stream of the same owner has made it, and has yet to confirm a position. Use it
     * whenever there is no stored position that is known to be from this slot.
     *
     * @param name anything that tells this reader from the others of its cluster
     */
    public StreamOptions ownedBy(String name) {
        return new StreamOptions(database, slot, resumeAfter, primary, waitFor, gather, name);
    }
}
