package io.walnotify;

import java.time.Instant;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A point from which a stream resumes exactly: everything that committed before {@code lsn} has been delivered, and
 * so have the first {@code ordinal} records of the transaction whose commit record starts at {@code lsn}.
 *
 * @param systemId the cluster's system identifier, unsigned
 * @param timeline the timeline that holds the WAL up to this point
 * @param ordinal zero between transactions; otherwise a count of notify-data records, taken before folding
 * @param provenance null if it is not known, in which case the database and a restore cannot be checked
 * @param others null unless the stream delivers other programs' messages
 */
public record Position(
        long systemId,
        int timeline,
        Lsn lsn,
        long ordinal,
        @Nullable Provenance provenance,
        @Nullable OtherMessages others) {
    private static final Pattern TEXT =
            Pattern.compile("1 (\\d{1,20}) (\\d{1,9}) (\\S+) (\\d{1,18})(?: (\\S+)(?: (\\S+))?)?");

    public Position {
        if (timeline < 1) {
            throw new IllegalArgumentException("a timeline is 1 or more, not " + timeline);
        }
        if (ordinal < 0) {
            throw new IllegalArgumentException("an ordinal is 0 or more, not " + ordinal);
        }
    }

    /** A position among notify-data alone. */
    public Position(long systemId, int timeline, Lsn lsn, long ordinal, @Nullable Provenance provenance) {
        this(systemId, timeline, lsn, ordinal, provenance, null);
    }

    /** A position of unknown provenance. */
    public Position(long systemId, int timeline, Lsn lsn, long ordinal) {
        this(systemId, timeline, lsn, ordinal, null);
    }

    /** Reads what {@link #encode} of this or an earlier release gave, and throws an {@link IllegalArgumentException} otherwise. */
    public static Position decode(String text) {
        Matcher fields = TEXT.matcher(text);
        if (!fields.matches()) {
            throw new IllegalArgumentException(
                    Printable.quote(text) + " is not a position that this walnotify can read");
        }
        return new Position(
                Long.parseUnsignedLong(fields.group(1)),
                Integer.parseInt(fields.group(2)),
                Lsn.parse(fields.group(3)),
                Long.parseLong(fields.group(4)),
                fields.group(5) == null ? null : Provenance.parse(fields.group(5)),
                fields.group(6) == null ? null : OtherMessages.parse(fields.group(6)));
    }

    /** All of the position as one line of at most 120 ASCII characters, or 190 with {@link #others}, for storing. */
    public String encode() {
        return "1 " + Long.toUnsignedString(systemId) + ' ' + timeline + ' ' + lsn + ' ' + ordinal
                + (provenance == null ? "" : " " + provenance + (others == null ? "" : " " + others));
    }

    /** False if the two are known to be of different clusters or databases. */
    public boolean sharesDatabaseWith(Position other) {
        return systemId == other.systemId
                && (provenance == null
                        || other.provenance == null
                        || provenance.database() == other.provenance.database());
    }

    /**
     * Whether this position's WAL can be the one in which another stream had come to {@code earlier} by some time. This stream
     * must have passed no record between the two positions.
     */
    public boolean confirms(Position earlier, Instant reachedBy) {
        return provenance == null
                || earlier.provenance == null
                || provenance.equals(earlier.provenance)
                || (provenance.agreesWith(earlier.provenance) && !provenance.wasShortOf(earlier.lsn, reachedBy));
    }

    /** Whether this is further on in the log. That means something only if both are in one cluster's history. */
    public boolean isAfter(Position other) {
        if (!lsn.equals(other.lsn)) {
            return lsn.isAfter(other.lsn);
        }
        return ordinal == other.ordinal ? othersPassed() > other.othersPassed() : ordinal > other.ordinal;
    }

    /** Whether a WAL that ends there has all up to here. Inside a transaction, it must go past the start of the commit record. */
    public boolean isWithin(Lsn walEnd) {
        return insideTransaction() ? walEnd.isAfter(lsn) : !lsn.isAfter(walEnd);
    }

    private long othersPassed() {
        return others == null ? 0 : others.ordinal();
    }

    /** Whether more of the same transaction may follow. */
    public boolean insideTransaction() {
        return ordinal > 0 || othersPassed() > 0;
    }

    @Override
    public String toString() {
        return lsn + (ordinal > 0 ? " (after record " + ordinal + ")" : "") + " on timeline " + timeline;
    }
}
