package io.walnotify;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A place in the write-ahead log. The value is unsigned. */
public record Lsn(long value) implements Comparable<Lsn> {
    /** PostgreSQL's "no position", which sorts before every other. */
    public static final Lsn ZERO = new Lsn(0);

    private static final Pattern TEXT = Pattern.compile("(\\p{XDigit}{1,8})/(\\p{XDigit}{1,8})");

    /** Reads the form that PostgreSQL prints, such as {@code 16/B374D848}. */
    public static Lsn parse(String text) {
        Matcher halves = TEXT.matcher(text);
        if (!halves.matches()) {
            throw new IllegalArgumentException(Printable.quote(text) + " is not an LSN such as 16/B374D848");
        }
        return new Lsn(Long.parseLong(halves.group(1), 16) << 32 | Long.parseLong(halves.group(2), 16));
    }

    public boolean isAfter(Lsn other) {
        return compareTo(other) > 0;
    }

    public Lsn max(Lsn other) {
        return isAfter(other) ? this : other;
    }

    /** How far this is ahead of {@code other}; zero if it is not. */
    public long bytesAfter(Lsn other) {
        return isAfter(other) ? value - other.value : 0;
    }

    @Override
    public int compareTo(Lsn other) {
        return Long.compareUnsigned(value, other.value);
    }

    @Override
    public String toString() {
        return (Long.toHexString(value >>> 32) + '/' + Long.toHexString(value & 0xFFFF_FFFFL)).toUpperCase(Locale.ROOT);
    }
}
