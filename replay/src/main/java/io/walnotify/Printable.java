package io.walnotify;

import java.util.HexFormat;

/** Makes users' text safe for a log line or a terminal. */
public final class Printable {
    private Printable() {}

    /** Escapes backslashes and whatever could break a line, move the cursor or reorder the text. */
    public static String escape(String text) {
        StringBuilder out = new StringBuilder(text.length());
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            switch (c) {
                case '\\' -> out.append("\\\\");
                case '\n' -> out.append("\\n");
                case '\r' -> out.append("\\r");
                case '\t' -> out.append("\\t");
                default -> {
                    if (isControl(c)) {
                        out.append("\\u").append(HexFormat.of().toHexDigits(c));
                    } else {
                        out.append(c);
                    }
                }
            }
        }
        return out.toString();
    }

    /** The escaped text in double quotes. */
    public static String quote(String text) {
        return '"' + escape(text) + '"';
    }

    /** Whether a terminal might act on this character instead of showing it. */
    public static boolean isControl(int c) {
        return Character.isISOControl(c) || (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
    }
}
