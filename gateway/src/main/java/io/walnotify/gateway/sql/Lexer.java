package io.walnotify.gateway.sql;

import io.walnotify.gateway.sql.Token.Kind;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Finds the same quotes, comments and words as PostgreSQL's scanner, which is all that statement boundaries depend on.
 * It reads the client's bytes unconverted, and accepts any: what is wrong with them is for the server to say.
 */
final class Lexer {
    private final byte[] text;
    private final int end;
    private final Dialect dialect;
    private int at;

    Lexer(byte[] text, int start, int end, Dialect dialect) {
        this.text = text;
        this.at = start;
        this.end = end;
        this.dialect = dialect;
    }

    /** Null at the end of the text. */
    @Nullable
    Token next() {
        while (at < end) {
            int start = at;
            if (isSpace(peek(0))) {
                at++;
            } else if (sees('-', '-')) {
                skipLineComment();
            } else if (!sees('/', '*')) {
                return new Token(scan(), start, at);
            } else if (!skipBlockComment()) {
                return new Token(Kind.UNTERMINATED, start, at);
            }
        }
        return null;
    }

    private Kind scan() {
        int c = peek(0);
        int letter = c | 0x20;
        if (c == '\'') {
            return string(0, !dialect.standardConformingStrings());
        }
        if (c == '"') {
            return quoted('"', false) ? Kind.QUOTED_NAME : Kind.UNTERMINATED;
        }
        if (isWordStart(c) && peek(1) == '\'' && "ebxn".indexOf(letter) >= 0) {
            return string(1, letter == 'e' || (letter == 'n' && !dialect.standardConformingStrings()));
        }
        if (letter == 'u' && peek(1) == '&' && peek(2) == '\'') {
            return string(2, false);
        }
        if (letter == 'u' && peek(1) == '&' && peek(2) == '"') {
            at += 2;
            return quoted('"', false) ? Kind.UNICODE_NAME : Kind.UNTERMINATED;
        }
        if (isWordStart(c)) {
            while (isWordStart(peek(0)) || isDigit(peek(0)) || peek(0) == '$') {
                advance();
            }
            return Kind.WORD;
        }
        if (c == '$') {
            return dollarString();
        }
        at++;
        return Kind.SYMBOL;
    }

    /** After a line break another quote continues the constant, under the rules of its first part. */
    private Kind string(int prefix, boolean backslashEscapes) {
        at += prefix;
        do {
            if (!quoted('\'', backslashEscapes)) {
                return Kind.UNTERMINATED;
            }
        } while (skipToContinuation());
        return Kind.STRING;
    }

    private boolean skipToContinuation() {
        int closed = at;
        boolean lineBreak = false;
        while (isSpace(peek(0)) || sees('-', '-')) {
            lineBreak |= peek(0) == '\n' || peek(0) == '\r';
            if (peek(0) == '-') {
                skipLineComment();
            } else {
                at++;
            }
        }
        if (lineBreak && peek(0) == '\'') {
            return true;
        }
        at = closed;
        return false;
    }

    private boolean quoted(char quote, boolean backslashEscapes) {
        at++;
        while (at < end) {
            if (sees(quote, quote) || (backslashEscapes && peek(0) == '\\')) {
                at++;
            } else if (peek(0) == quote) {
                at++;
                return true;
            }
            advance();
        }
        return false;
    }

    private Kind dollarString() {
        int start = at++;
        while (isWordStart(peek(0)) || (at > start + 1 && isDigit(peek(0)))) {
            advance();
        }
        if (peek(0) != '$') {
            at = start + 1;
            return Kind.SYMBOL;
        }
        int length = ++at - start;
        for (; at + length <= end; advance()) {
            if (text[at] == '$' && Arrays.equals(text, at, at + length, text, start, start + length)) {
                at += length;
                return Kind.DOLLAR_STRING;
            }
        }
        at = end;
        return Kind.UNTERMINATED;
    }

    private void skipLineComment() {
        while (at < end && peek(0) != '\n' && peek(0) != '\r') {
            advance();
        }
    }

    private boolean skipBlockComment() {
        int depth = 0;
        do {
            if (sees('/', '*') || sees('*', '/')) {
                depth += peek(0) == '/' ? 1 : -1;
                at += 2;
            } else {
                advance();
            }
        } while (depth > 0 && at < end);
        return depth == 0;
    }

    private void advance() {
        if (at < end) {
            at = Math.min(end, at + dialect.client().characterLength(text, at));
        }
    }

    private boolean sees(char first, char second) {
        return peek(0) == first && peek(1) == second;
    }

    private int peek(int ahead) {
        return at + ahead < end ? text[at + ahead] & 0xFF : 0;
    }

    private static boolean isSpace(int c) {
        return c == ' ' || (c >= '\t' && c <= '\r');
    }

    private static boolean isDigit(int c) {
        return c >= '0' && c <= '9';
    }

    private static boolean isWordStart(int c) {
        return c >= 0x80 || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
    }
}
