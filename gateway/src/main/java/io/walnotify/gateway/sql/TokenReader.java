package io.walnotify.gateway.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import io.walnotify.gateway.sql.Command.Span;
import java.util.ArrayList;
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

    Dialect dialect() {
        return dialect;
    }

    int size() {
        return tokens.size();
    }

    /** The heap that it can take to read all the tokens, in bytes. */
    long footprint() {
        return 48L * size() + 4L * (tokens.get(size() - 1).end() - tokens.get(0).start());
    }

    /** Where the next token starts. */
    int position() {
        return tokens.get(next).start();
    }

    /** From the first token to the last that has been taken. */
    Span taken() {
        return new Span(tokens.get(0).start(), tokens.get(next - 1).end());
    }

    boolean atEnd() {
        return next == tokens.size();
    }

    /** Whether any of these keywords is next. It stays. */
    boolean at(String... anyOf) {
        return !atEnd() && tokens.get(next).isAny(text, anyOf);
    }

    boolean takeAny(String... anyOf) {
        boolean found = at(anyOf);
        next += found ? 1 : 0;
        return found;
    }

    /** For an optional keyword that may also be the name after it. */
    void skipUnlessLast(String keyword) {
        next += next + 1 < tokens.size() && at(keyword) ? 1 : 0;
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
        boolean clause = next + 2 < size()
                && tokens.get(next).kind() == Token.Kind.UNICODE_NAME
                && tokens.get(next + 1).is(text, "uescape");
        String escape = clause ? Strings.of(tokens.get(next + 2), text, dialect) : "\\";
        String name = atEnd() || escape == null || escape.length() != 1
                ? null
                : Names.of(tokens.get(next), escape.charAt(0), text, dialect);
        next += name == null ? 0 : clause ? 3 : 1;
        return name;
    }

    /** An identifier with which the statement ends. */
    @Nullable
    String lastIdentifier() {
        String name = identifier();
        return atEnd() ? name : null;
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

    @Nullable
    String stringOrIdentifier() {
        String string = string();
        return string == null ? identifier() : string;
    }

    /** A string in any form, whose value is not needed. */
    boolean skipString() {
        boolean found = !atEnd() && tokens.get(next).isString();
        next += found ? 1 : 0;
        return found;
    }

    /** The code in a string, if it stands in the text unescaped. */
    @Nullable
    Lexer code() {
        if (!skipString()) {
            return null;
        }
        Token string = tokens.get(next - 1);
        String source = new String(text, string.start(), string.end() - string.start(), ISO_8859_1);
        int delimiter = string.kind() == Token.Kind.DOLLAR_STRING
                ? source.indexOf('$', 1) + 1
                : source.matches("'[^'\\\\]*+'") ? 1 : 0;
        return delimiter == 0 ? null : new Lexer(text, string.start() + delimiter, string.end() - delimiter, dialect);
    }

    /** The first tokens of the next statement of such code. */
    TokenReader statementOf(Lexer code) {
        List<Token> head = new ArrayList<>();
        for (Token token = code.next(); token != null && !token.is(text, ";") && head.size() < 8; token = code.next()) {
            head.add(token);
        }
        return new TokenReader(head, text, dialect);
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
