package io.walnotify.gateway.sql;

import java.nio.charset.Charset;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Gives an identifier the value that the server gives it. */
final class Names {
    private static final int MAX_BYTES = 63;

    private Names() {}

    /** Null if the token is no identifier. {@code escape} is the character that a UESCAPE clause gives, or a backslash. */
    static @Nullable String of(Token token, char escape, byte[] text, Dialect dialect) {
        String source = dialect.client().decode(text, token.start(), token.end());
        if (source == null) {
            return null;
        }
        String name = switch (token.kind()) {
            case WORD -> foldAscii(source);
            case QUOTED_NAME -> unquote(source);
            case UNICODE_NAME -> unescape(unquote(source.substring(2)), escape);
            default -> null;
        };
        return name == null ? null : truncate(name, dialect.server().charset());
    }

    private static String foldAscii(String word) {
        char[] letters = word.toCharArray();
        for (int i = 0; i < letters.length; i++) {
            letters[i] = letters[i] < 0x80 ? Character.toLowerCase(letters[i]) : letters[i];
        }
        return new String(letters);
    }

    private static String unquote(String quoted) {
        return quoted.substring(1, quoted.length() - 1).replace("\"\"", "\"");
    }

    /** A malformed escape is left as it is, since the server will refuse the statement. */
    private static String unescape(String name, char escape) {
        String mark = Pattern.quote(String.valueOf(escape));
        return Pattern.compile(mark + "(?:(\\p{XDigit}{4})|\\+((?:0\\p{XDigit}|10)\\p{XDigit}{4})|" + mark + ")")
                .matcher(name)
                .replaceAll(match -> {
                    String hex = match.group(1) == null ? match.group(2) : match.group(1);
                    return Matcher.quoteReplacement(
                            Character.toString(hex == null ? escape : Integer.parseInt(hex, 16)));
                });
    }

    /** To 63 bytes of the server's encoding, on a character boundary. */
    private static String truncate(String name, Charset server) {
        int bytes = 0;
        for (int i = 0; i < name.length(); i = name.offsetByCodePoints(i, 1)) {
            int c = name.codePointAt(i);
            bytes += c < 0x80 ? 1 : Character.toString(c).getBytes(server).length;
            if (bytes > MAX_BYTES) {
                return name.substring(0, i);
            }
        }
        return name;
    }
}
