package io.walnotify.gateway.sql;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.walnotify.gateway.protocol.Encoding;
import io.walnotify.gateway.sql.Command.Span;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Copies SQL text with some ranges replaced, and remembers enough to point the server's errors at the client's text. */
public final class Rewrite {
    /** Where a replacement stands in the new text and where the original stood, in characters. */
    public record Shift(int newStart, int newEnd, int oldStart, int oldEnd) {}

    /** Translates a position in an error from the rewritten text to the client's. */
    public record Positions(List<Shift> shifts) {
        public static final Positions UNCHANGED = new Positions(List.of());

        /** Positions count characters from 1. */
        public int original(int position) {
            int low = 0;
            for (int high = shifts.size(); low < high; ) {
                int middle = (low + high) >>> 1;
                if (position > shifts.get(middle).newStart()) {
                    low = middle + 1;
                } else {
                    high = middle;
                }
            }
            if (low == 0) {
                return position;
            }
            Shift last = shifts.get(low - 1);
            return position > last.newEnd() ? last.oldEnd() + position - last.newEnd() : last.oldStart() + 1;
        }
    }

    private record Replacement(Span span, String text) {}

    private final byte[] text;
    private final Encoding encoding;
    private final List<Replacement> replacements = new ArrayList<>();
    private final List<Shift> shifts = new ArrayList<>();
    private int length;
    private int counted;
    private int oldCharacters;
    private int newCharacters;

    /** The SQL starts at {@code start}; what comes before and after it is kept. */
    public Rewrite(byte[] text, int start, Encoding encoding) {
        this.text = text;
        this.encoding = encoding;
        length = text.length;
        counted = start;
    }

    /** Replaces a range, which must lie after the last one, with ASCII text. */
    public void replace(Span span, String replacement) {
        replacements.add(new Replacement(span, replacement));
        length += replacement.length() - (span.end() - span.start());
        int kept = characters(counted, span.start());
        Shift shift = new Shift(
                newCharacters + kept,
                newCharacters + kept + replacement.length(),
                oldCharacters + kept,
                oldCharacters + kept + characters(span.start(), span.end()));
        shifts.add(shift);
        newCharacters = shift.newEnd();
        oldCharacters = shift.oldEnd();
        counted = span.end();
    }

    /** The length that the result has so far. */
    public int length() {
        return length;
    }

    public boolean isChanged() {
        return !replacements.isEmpty();
    }

    /** The new text, which is the old array if nothing was replaced. */
    public byte[] result() {
        if (!isChanged()) {
            return text;
        }
        ByteBuffer result = ByteBuffer.allocate(length);
        int copied = 0;
        for (Replacement replacement : replacements) {
            result.put(text, copied, replacement.span().start() - copied)
                    .put(replacement.text().getBytes(US_ASCII));
            copied = replacement.span().end();
        }
        return result.put(text, copied, text.length - copied).array();
    }

    public Positions positions() {
        return new Positions(shifts);
    }

    private int characters(int start, int end) {
        int count = 0;
        for (int i = start; i < end; i += encoding.characterLength(text, i)) {
            count++;
        }
        return count;
    }
}
