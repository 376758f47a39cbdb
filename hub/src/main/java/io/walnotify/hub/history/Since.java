package io.walnotify.hub.history;

import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.Printable;
import io.walnotify.Provenance;
import io.walnotify.hub.Denial;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A value of {@code walnotify.since}. */
public sealed interface Since {
    /** A duration. */
    record Ago(Duration length) implements Since {}

    /** A notification's id. It names no cluster and no timeline, so of {@code place} only the LSN and the ordinal count. */
    record Id(String id, Position place) implements Since {
        private static final Pattern ORDERED = Pattern.compile("t-([0-9a-f]{16})-([1-9]\\d{0,17})-[0-9a-f]{1,16}");
        private static final Pattern UNORDERED = Pattern.compile("u-(?!0{16})([0-9a-f]{16})-[0-9a-f]{8}");

        /** The last place before the notification. */
        Position before() {
            return place.insideTransaction()
                    ? at(place.lsn(), place.ordinal() - 1)
                    : at(new Lsn(place.lsn().value() - 1), Long.MAX_VALUE);
        }

        private static Position at(Lsn lsn, long ordinal) {
            return new Position(0, 1, lsn, ordinal);
        }
    }

    /**
     * A position that a gateway has reported for a listener that had heard all before it.
     *
     * @param time when it was reported, to the millisecond. An id without a provenance has none
     */
    record Reported(Position position, Instant time) implements Since {
        private static final Pattern FORM = Pattern.compile(
                "p-([0-9a-f]{16})-([1-9]\\d{0,8})-([0-9a-f]{1,16})(?:-([0-9a-z.]{1,50})-([0-9a-f]{1,12}))?(?:-n([1-9]\\d{0,17}))?");

        public String id() {
            Provenance provenance = position.provenance();
            return "p-" + HexFormat.of().toHexDigits(position.lsn().value()) + '-' + position.timeline() + '-'
                    + Long.toHexString(position.systemId())
                    + (provenance == null ? "" : "-" + provenance + '-' + Long.toHexString(time.toEpochMilli()))
                    + (position.ordinal() == 0 ? "" : "-n" + position.ordinal());
        }

        private static Reported of(Matcher id) {
            Provenance provenance = id.group(4) == null ? null : Provenance.parse(id.group(4));
            return new Reported(
                    new Position(
                            Long.parseUnsignedLong(id.group(3), 16),
                            Integer.parseInt(id.group(2)),
                            lsn(id),
                            id.group(6) == null ? 0 : Long.parseLong(id.group(6)),
                            provenance),
                    Instant.ofEpochMilli(provenance == null ? 0 : Long.parseLong(id.group(5), 16)));
        }
    }

    /**
     * The id of a listener that has been hearing the primary's queue.
     *
     * @param wal null if it has heard nothing else
     */
    record WithQueue(@Nullable Since wal, QueuePoint queue) implements Since {
        private static final Pattern FORM = Pattern.compile("(?:([tup]-[^q]+)-)?" + QueuePoint.FORM);
    }

    /** The part that says where to resume in the WAL, if there is one. */
    default @Nullable Since inWal() {
        return this instanceof WithQueue both ? both.wal() : this;
    }

    /** Throws a {@link Denial} if the text is none of these. */
    static Since parse(String text) {
        Matcher both = WithQueue.FORM.matcher(text);
        if (both.matches()) {
            return new WithQueue(both.group(1) == null ? null : parse(both.group(1)), QueuePoint.parse(both.group(2)));
        }

        Matcher ordered = Id.ORDERED.matcher(text);
        if (ordered.matches()) {
            return new Id(text, Id.at(lsn(ordered), Long.parseLong(ordered.group(2))));
        }
        Matcher unordered = Id.UNORDERED.matcher(text);
        if (unordered.matches()) {
            return new Id(text, Id.at(lsn(unordered), 0));
        }
        Matcher reported = Reported.FORM.matcher(text);
        try {
            return reported.matches()
                    ? Reported.of(reported)
                    : new Ago(Durations.parse(text).orElseThrow(IllegalArgumentException::new));
        } catch (IllegalArgumentException e) {
            throw Denial.cannotResume("walnotify.since is malformed: " + Printable.quote(text)
                    + " is neither an id nor a duration such as 30s.");
        }
    }

    static boolean hasQueuePoint(String text) {
        return WithQueue.FORM.matcher(text).matches();
    }

    private static Lsn lsn(Matcher id) {
        return new Lsn(Long.parseUnsignedLong(id.group(1), 16));
    }
}
