package io.walnotify.gateway.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.walnotify.gateway.sql.Token.Kind;
import java.nio.charset.Charset;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Gives an identifier the value that the server gives it. */
final class Names {
    private static final int MAX_BYTES = 63;
    /** A string constant of one character, which for a backslash may be doubled. */
    private static final Pattern ONE_CHARACTER = Pattern.compile("[eE]?('|\\$\\w*\\$)(\\\\\\\\|.)\\1");

    private Names() {}

    /** The name that a token spells, alone or with a UESCAPE clause of two more. Null if it is no identifier. */
    static @Nullable String of(List<Token> tokens, byte[] text, Dialect dialect) {
        Token token = tokens.get(0);
        String source = dialect.client().decode(text, token.start(), token.end());
        boolean alone = tokens.size() == 1;
        if (source == null) {
            return null;
        }
        String name = null;
        if (alone && token.kind() == Kind.WORD) {
            name = foldAscii(source);
        } else if (alone && token.kind() == Kind.QUOTED_NAME) {
            name = unquote(source);
        } else if (alone && token.kind() == Kind.UNICODE_NAME) {
            name = unescape(unquote(source.substring(2)), '\\');
        } else if (token.kind() == Kind.UNICODE_NAME) {
            Token string = tokens.get(2);
            Matcher escape =
                    ONE_CHARACTER.matcher(new String(text, string.start(), string.end() - string.start(), ISO_8859_1));
            name = escape.matches()
                    ? unescape(unquote(source.substring(2)), escape.group(2).charAt(0))
                    : null;
        }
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
