package io.walnotify.gateway.sql;

/** A token, as a range of the bytes that the client sent. */
record Token(Kind kind, int start, int end) {
    enum Kind {
        /** A keyword, or an identifier without quotes. */
        WORD,
        QUOTED_NAME,
        /** {@code U&"…"}. */
        UNICODE_NAME,
        /** A string constant in single quotes, with any prefix and continuations. */
        STRING,
        DOLLAR_STRING,
        /** One character of anything else. */
        SYMBOL,
        /** A quote or a comment that the text ends inside. */
        UNTERMINATED
    }

    boolean isString() {
        return kind == Kind.STRING || kind == Kind.DOLLAR_STRING;
    }

    boolean isAny(byte[] text, String... anyOf) {
        for (String expected : anyOf) {
            if (is(text, expected)) {
                return true;
            }
        }
        return false;
    }

    /** Whether this is the given keyword, written in lower case, or the given symbol. */
    boolean is(byte[] text, String expected) {
        if ((kind != Kind.WORD && kind != Kind.SYMBOL) || end - start != expected.length()) {
            return false;
        }
        for (int i = start; i < end; i++) {
            int c = text[i];
            if ((c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c) != expected.charAt(i - start)) {
                return false;
            }
        }
        return true;
    }
}
