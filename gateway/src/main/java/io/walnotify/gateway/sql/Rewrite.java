package io.walnotify.gateway.sql;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.walnotify.gateway.sql.Command.Span;
import io.walnotify.gateway.wire.Encoding;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Copies SQL text with some ranges replaced, and remembers enough to point the server's errors at the client's text. */
public final class Rewrite {
    /** Where a replacement stands in the new text and where the original stood, in characters. */
    private record Shift(int newStart, int newEnd, int oldStart, int oldEnd) {}

    /** Translates a position in an error from the rewritten text to the client's. */
    public static final class Positions {
        public static final Positions UNCHANGED = new Positions(List.of());

        private final List<Shift> shifts;

        private Positions(List<Shift> shifts) {
            this.shifts = shifts;
        }

        /** Positions count characters from 1. */
        public int original(int position) {
            int original = position;
            for (Shift shift : shifts) {
                if (position > shift.newStart()) {
                    original = position > shift.newEnd()
                            ? shift.oldEnd() + position - shift.newEnd()
                            : shift.oldStart() + 1;
                }
            }
            return original;
        }
    }

    private final byte[] text;
    private final Encoding encoding;
    private final ByteArrayOutputStream out = new ByteArrayOutputStream();
    private final List<Shift> shifts = new ArrayList<>();
    private int copied;
    private int oldCharacters;
    private int newCharacters;

    /** The SQL starts at {@code start}; what comes before and after it is kept. */
    public Rewrite(byte[] text, int start, Encoding encoding) {
        this.text = text;
        this.encoding = encoding;
        out.write(text, 0, start);
        copied = start;
    }

    /** Replaces a range, which must lie after the last one, with ASCII text. */
    public void replace(Span span, String replacement) {
        out.write(text, copied, span.start() - copied);
        out.writeBytes(replacement.getBytes(US_ASCII));
        int kept = characters(copied, span.start());
        Shift shift = new Shift(
                newCharacters + kept,
                newCharacters + kept + replacement.length(),
                oldCharacters + kept,
                oldCharacters + kept + characters(span.start(), span.end()));
        shifts.add(shift);
        newCharacters = shift.newEnd();
        oldCharacters = shift.oldEnd();
        copied = span.end();
    }

    /** The length that the result has so far. */
    public int length() {
        return out.size() + text.length - copied;
    }

    public byte[] result() {
        return ByteBuffer.allocate(length())
                .put(out.toByteArray())
                .put(text, copied, text.length - copied)
                .array();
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
