package io.walnotify.tools.doctor;

import io.walnotify.Printable;
import java.util.stream.Collectors;

/** Puts names into SQL that is printed. It must mean the same when pasted, and do nothing to a terminal. */
final class Quoting {
    private Quoting() {}

    static String identifier(String name) {
        return quote(name, "\"");
    }

    static String literal(String value) {
        return quote(value, "'");
    }

    /** One word for a shell. A control character is shown as an escape, and so does not keep its meaning. */
    static String word(String text) {
        return "'" + Printable.escape(text).replace("'", "'\\''") + "'";
    }

    private static String quote(String text, String mark) {
        String doubled = text.replace(mark, mark + mark);
        if (text.chars().noneMatch(Quoting::needsEscape)) {
            return mark + doubled + mark;
        }
        return doubled.codePoints()
                .mapToObj(c -> needsEscape(c) ? "\\%04X".formatted(c) : Character.toString(c))
                .collect(Collectors.joining("", "U&" + mark, mark));
    }

    private static boolean needsEscape(int character) {
        return character == '\\' || Printable.isControl(character);
    }
}
