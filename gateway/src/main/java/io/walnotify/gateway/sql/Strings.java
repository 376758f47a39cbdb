package io.walnotify.gateway.sql;

import org.jspecify.annotations.Nullable;

/** Gives a string constant the value that the server gives it. */
final class Strings {
    private static final String ESCAPED = "bfnrt";
    private static final String ESCAPES = "\b\f\n\r\t";

    private Strings() {}

    /** Null for the rare forms: numeric and Unicode escapes, bit strings, and constants that go on after a line break. */
    static @Nullable String of(Token token, byte[] text, Dialect dialect) {
        String source = dialect.client().decode(text, token.start(), token.end());
        if (source == null) {
            return null;
        }
        if (token.kind() == Token.Kind.DOLLAR_STRING) {
            int delimiter = source.indexOf('$', 1) + 1;
            return source.substring(delimiter, source.length() - delimiter);
        }
        int quote = source.indexOf('\'');
        boolean escapes = quote == 1 && Character.toLowerCase(source.charAt(0)) == 'e';
        return token.kind() == Token.Kind.STRING && (quote == 0 || escapes)
                ? unescape(
                        source.substring(quote + 1, source.length() - 1),
                        escapes || !dialect.standardConformingStrings())
                : null;
    }

    private static @Nullable String unescape(String body, boolean backslashes) {
        StringBuilder value = new StringBuilder();
        for (int i = 0; i < body.length(); i++) {
            char c = body.charAt(i);
            if (c == '\'' && (++i == body.length() || body.charAt(i) != '\'')) {
                return null;
            }
            if (c == '\\' && backslashes) {
                c = body.charAt(++i);
                if ("01234567xuUv".indexOf(c) >= 0) {
                    return null;
                }
                c = ESCAPED.indexOf(c) < 0 ? c : ESCAPES.charAt(ESCAPED.indexOf(c));
            }
            value.append(c);
        }
        return value.toString();
    }
}
