package io.walnotify.gateway.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Goes through one statement's tokens. A method that finds what it is asked for moves past it, and otherwise stays. */
final class TokenReader {
    private final List<Token> tokens;
    private final byte[] text;
    private final Dialect dialect;
    private int next;

    TokenReader(List<Token> tokens, byte[] text, Dialect dialect) {
        this.tokens = tokens;
        this.text = text;
        this.dialect = dialect;
    }

    boolean atEnd() {
        return next == tokens.size();
    }

    /** Keywords in lower case, or symbols, one after the other. */
    boolean take(String... expected) {
        for (int i = 0; i < expected.length; i++) {
            if (next + i == tokens.size() || !tokens.get(next + i).is(text, expected[i])) {
                return false;
            }
        }
        next += expected.length;
        return true;
    }

    @Nullable
    String identifier() {
        String name = atEnd() ? null : Names.of(tokens.subList(next, next + 1), text, dialect);
        next += name == null ? 0 : 1;
        return name;
    }

    /** An identifier, or several with dots between them. */
    @Nullable
    String name() {
        String first = identifier();
        return first != null && take(".") ? first + '.' + requireNonNullElse(name(), "") : first;
    }

    @Nullable
    String string() {
        String value = atEnd() ? null : Strings.of(tokens.get(next), text, dialect);
        next += value == null ? 0 : 1;
        return value;
    }

    /** Up to nine digits, which the lexer gives one by one. */
    @Nullable
    Integer integer() {
        int end = next;
        while (end < tokens.size()
                && end - next < 9
                && Character.isDigit(text[tokens.get(end).start()])
                && tokens.get(end).start() == tokens.get(next).start() + end - next) {
            end++;
        }
        if (end == next) {
            return null;
        }
        int value = Integer.parseInt(new String(text, tokens.get(next).start(), end - next, ISO_8859_1));
        next = end;
        return value;
    }

    /** All the tokens in lower case, with a space between each two. A string is only its first character. */
    String words() {
        return tokens.stream()
                .map(token -> new String(
                        text,
                        token.start(),
                        token.kind() == Token.Kind.WORD ? token.end() - token.start() : 1,
                        ISO_8859_1))
                .collect(Collectors.joining(" "))
                .toLowerCase(Locale.ROOT);
    }
}
