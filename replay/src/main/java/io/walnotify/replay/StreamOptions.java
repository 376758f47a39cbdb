package io.walnotify.replay;

import io.walnotify.DatabaseUrl;
import io.walnotify.Position;
import io.walnotify.Printable;
import io.walnotify.Published;
import io.walnotify.SlotName;
import io.walnotify.reader.NotifyData;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What a {@link NotificationStream} reads. Immutable: each method returns a changed copy. */
public final class StreamOptions {
    private static final Pattern PREFIX = Pattern.compile("[ -~]{1," + Published.MAX_CHANNEL_BYTES + "}");

    final DatabaseUrl database;
    final @Nullable SlotName slot;
    final @Nullable Position resumeAfter;
    final @Nullable DatabaseUrl primary;
    final List<DatabaseUrl> waitFor;
    final Duration gather;
    final @Nullable String owner;
    final Set<String> prefixes;
    final Duration progressLimit;

    /** The options that can be changed, while a copy is made. */
    private static final class Changes {
        @Nullable
        DatabaseUrl primary;

        List<DatabaseUrl> waitFor = List.of();
        Duration gather = Duration.ZERO;

        @Nullable
        String owner;

        Set<String> prefixes = Set.of();
        Duration progressLimit = Duration.ofMinutes(10);
    }

    private StreamOptions(
            DatabaseUrl database, @Nullable SlotName slot, @Nullable Position resumeAfter, Changes changes) {
        this.database = database;
        this.slot = slot;
        this.resumeAfter = resumeAfter;
        primary = changes.primary;
        waitFor = changes.waitFor;
        gather = changes.gather;
        owner = changes.owner;
        prefixes = changes.prefixes;
        progressLimit = changes.progressLimit;
    }

    private StreamOptions with(Consumer<Changes> change) {
        Changes changes = new Changes();
        changes.primary = primary;
        changes.waitFor = waitFor;
        changes.gather = gather;
        changes.owner = owner;
        changes.prefixes = prefixes;
        changes.progressLimit = progressLimit;
        change.accept(changes);
        return new StreamOptions(database, slot, resumeAfter, changes);
    }

    /** From now on, through a temporary slot. The stream needs no confirming, and fails if its connection does. */
    public static StreamOptions temporary(DatabaseUrl database) {
        return new StreamOptions(database, null, null, new Changes());
    }

    /**
     * Through a slot that outlives the stream, which reconnects by itself.
     *
     * @param resumeAfter the last position stored. With null, the stream starts where the slot stands, and makes the
     *     slot if there is none.
     */
    public static StreamOptions durable(DatabaseUrl database, SlotName slot, @Nullable Position resumeAfter) {
        return new StreamOptions(database, slot, resumeAfter, new Changes());
    }

    /** Names a standby's primary. It is asked for the record that a new slot waits for, and is decoded if the standby cannot be. */
    public StreamOptions withPrimary(@Nullable DatabaseUrl url) {
        return with(copy -> copy.primary = url == null ? null : url.withDefaultsFrom(database));
    }

    /** Holds each transaction back until all of these standbys show it. */
    public StreamOptions waitingFor(List<DatabaseUrl> standbys) {
        List<DatabaseUrl> each = standbys.stream()
                .flatMap(url -> url.hosts().stream().map(url.withDefaultsFrom(database)::at))
                .toList();
        return with(copy -> copy.waitFor = each);
    }

    /** Past 1,000 commits a second, reads only once in this period, of up to 50 ms, so that events come in batches. */
    public StreamOptions gathering(Duration period) {
        if (period.isNegative() || period.toMillis() > 50) {
            throw new IllegalArgumentException("the period is 0 to 50 ms, not " + period);
        }
        return with(copy -> copy.gather = period);
    }

    /**
     * Takes a slot that exists already only if a stream of the same owner has made it, and has yet to confirm a position. Use it
     * whenever there is no stored position that is known to be from this slot.
     *
     * @param name anything that tells this reader from the others of its cluster
     */
    public StreamOptions ownedBy(String name) {
        return with(copy -> copy.owner = name);
    }

    /** Also delivers what other programs write with {@code pg_logical_emit_message} under these prefixes, each as its channel. */
    public StreamOptions withMessages(Collection<String> others) {
        others.forEach(StreamOptions::requirePrefix);
        return with(copy -> copy.prefixes = Set.copyOf(others));
    }

    /** Throws an {@link IllegalArgumentException} unless {@link #withMessages} takes it. A prefix is stored in the database's encoding. */
    public static void requirePrefix(String prefix) {
        if (!PREFIX.matcher(prefix).matches() || prefix.equals(NotifyData.PREFIX)) {
            throw new IllegalArgumentException(Printable.quote(prefix)
                    + " cannot be read as another program's prefix. One has 1 to " + Published.MAX_CHANNEL_BYTES
                    + " characters of printable ASCII, and is not walnotify's own.");
        }
    }

    /** Reports each move of the WAL within 200 ms. Only for a consumer that writes no WAL in the same cluster when it stores a position. */
    public StreamOptions withPromptProgress() {
        return with(copy -> copy.progressLimit = ProgressPace.SHORTEST);
    }
}
