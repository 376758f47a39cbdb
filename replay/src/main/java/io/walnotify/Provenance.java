package io.walnotify;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What ties a {@link Position} to one database, and to the WAL that was really written there. A restored backup keeps its
 * system id and its timeline, and then writes other records at the same LSNs. So a position names the last notify-data
 * record before it, and whoever takes the position looks for that record.
 *
 * @param database the OID of the database
 * @param lsn see {@link Kind}
 * @param stamp see {@link Kind}
 */
public record Provenance(long database, Kind kind, Lsn lsn, long stamp) {
    /** What the stream had last passed. */
    public enum Kind {
        /** No record since it started at {@code lsn}. The stamp is when it began to make its slot, or zero if it found one. */
        START('s'),
        /** A transaction whose commit record starts at {@code lsn}. The stamp is its commit time. */
        COMMIT('t'),
        /** An unordered record that ends at {@code lsn}. The stamp is its CRC-32C. */
        UNORDERED('u');

        private final char letter;

        Kind(char letter) {
            this.letter = letter;
        }

        /** What stands for it in every stored form. */
        public char letter() {
            return letter;
        }

        /** The counterpart of {@link #letter}. */
        public static Kind of(char letter) {
            for (Kind kind : values()) {
                if (kind.letter == letter) {
                    return kind;
                }
            }
            throw new IllegalArgumentException("a provenance has the unknown kind " + (int) letter);
        }
    }

    private static final Pattern TEXT =
            Pattern.compile("([0-9a-f]{1,8})\\.([stu])\\.([0-9a-f]{1,16})\\.([0-9a-f]{1,16})");

    /** For a stream that starts in a slot which was there before. */
    public static Provenance start(long database, Lsn lsn) {
        return new Provenance(database, Kind.START, lsn, 0);
    }

    /** For a stream that starts in a slot which it began to make at this time. */
    public static Provenance start(long database, Lsn lsn, Instant slotMade) {
        return new Provenance(database, Kind.START, lsn, micros(slotMade));
    }

    public static Provenance commit(long database, Lsn lsn, Instant time) {
        return new Provenance(database, Kind.COMMIT, lsn, micros(time));
    }

    /** Reads what {@link #toString} gives, and throws an {@link IllegalArgumentException} for anything else. */
    public static Provenance parse(String text) {
        Matcher fields = TEXT.matcher(text);
        if (!fields.matches()) {
            throw new IllegalArgumentException(Printable.quote(text) + " is not a provenance as walnotify writes it");
        }
        return new Provenance(
                Long.parseLong(fields.group(1), 16),
                Kind.of(fields.group(2).charAt(0)),
                new Lsn(Long.parseUnsignedLong(fields.group(3), 16)),
                Long.parseUnsignedLong(fields.group(4), 16));
    }

    /** Whether two streams that have come to the same place with these provenances can have read the same WAL. */
    public boolean agreesWith(Provenance other) {
        return database == other.database && (equals(other) || liesBefore(other) || other.liesBefore(this));
    }

    /** Whether the other is the start of a stream that would not have passed this. */
    private boolean liesBefore(Provenance other) {
        return other.kind == Kind.START && (kind == Kind.COMMIT ? other.lsn.isAfter(lsn) : !lsn.isAfter(other.lsn));
    }

    /** Whether this shows that its WAL had yet to reach a place at some time. WAL that had reached it by then is other WAL. */
    public boolean wasShortOf(Lsn place, Instant time) {
        return kind != Kind.UNORDERED && stamp > micros(time) && !lsn.isAfter(place);
    }

    /** The time in its stamp, or the epoch if that has none. */
    public Instant time() {
        return Instant.EPOCH.plus(kind == Kind.UNORDERED ? 0 : stamp, ChronoUnit.MICROS);
    }

    private static long micros(Instant time) {
        return time.getEpochSecond() * 1_000_000 + time.getNano() / 1000;
    }

    @Override
    public String toString() {
        return Long.toHexString(database)
                + '.'
                + kind.letter
                + '.'
                + Long.toHexString(lsn.value())
                + '.'
                + Long.toHexString(stamp);
    }
}
