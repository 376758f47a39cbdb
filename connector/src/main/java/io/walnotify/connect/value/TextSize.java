package io.walnotify.connect.value;

import org.jspecify.annotations.Nullable;

/** Measures text as a converter may write it. */
public final class TextSize {
    private TextSize() {}

    /** In UTF-8, as JSON escapes it: two bytes for a quote, and six for a control character. */
    public static long escaped(@Nullable String text) {
        return bytes(text, true);
    }

    static long raw(String text) {
        return bytes(text, false);
    }

    private static long bytes(@Nullable String text, boolean escaped) {
        if (text == null) {
            return 0;
        }
        long bytes = text.length();
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (Character.isSurrogate(c)) {
                // Some versions of Jackson write each half of a pair as an escape.
                bytes += escaped ? 5 : 1;
            } else if (c >= 0x80) {
                bytes += c < 0x800 ? 1 : 2;
            } else if (escaped && (c < ' ' || c == '"' || c == '\\')) {
                bytes += "\"\\\b\f\n\r\t".indexOf(c) >= 0 ? 1 : 5;
            }
        }
        return bytes;
    }
}
