package io.walnotify;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * How far a {@link Position} is among other programs' logical decoding messages. Those are counted apart from notify-data, and under
 * every prefix, so that no id or position depends on which prefixes a stream delivers.
 *
 * @param last the last such message that the stream has passed
 * @param ordinal zero between transactions; otherwise how many of the transaction's it has passed
 */
public record OtherMessages(Provenance last, long ordinal) {
    private static final Pattern TEXT = Pattern.compile("(\\d{1,18}):(.*)");

    /** Reads what {@link #toString} gives, and throws an {@link IllegalArgumentException} for anything else. */
    public static OtherMessages parse(String text) {
        Matcher fields = TEXT.matcher(text);
        if (!fields.matches()) {
            throw new IllegalArgumentException(
                    Printable.quote(text) + " is not a place among other programs' messages");
        }
        return new OtherMessages(Provenance.parse(fields.group(2)), Long.parseLong(fields.group(1)));
    }

    @Override
    public String toString() {
        return ordinal + ":" + last;
    }
}
