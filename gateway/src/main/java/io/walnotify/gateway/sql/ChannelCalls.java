package io.walnotify.gateway.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.walnotify.gateway.sql.Command.Span;
import java.util.ArrayList;
import java.util.List;

/** Watches a statement's tokens go by for {@code [pg_catalog.]pg_listening_channels()}. */
final class ChannelCalls {
    private static final Token NONE = new Token(Token.Kind.SYMBOL, 0, 0);

    private final byte[] text;
    private final StatementLimit limit;
    /** The last four tokens, oldest first. */
    private final Token[] recent = {NONE, NONE, NONE, NONE};

    private final List<Span> found = new ArrayList<>();

    ChannelCalls(byte[] text, StatementLimit limit) {
        this.text = text;
        this.limit = limit;
    }

    void see(Token token) {
        if (token.is(text, ")") && recent[3].is(text, "(") && names(recent[2], "pg_listening_channels")) {
            limit.count();
            if (!recent[1].is(text, ".")) {
                found.add(new Span(recent[2].start(), token.end()));
            } else if (names(recent[0], "pg_catalog")) {
                found.add(new Span(recent[0].start(), token.end()));
            }
        }
        System.arraycopy(recent, 1, recent, 0, 3);
        recent[3] = token;
    }

    List<Span> found() {
        return found;
    }

    private boolean names(Token token, String name) {
        return token.kind() == Token.Kind.QUOTED_NAME
                ? new String(text, token.start() + 1, token.end() - token.start() - 2, ISO_8859_1).equals(name)
                : token.is(text, name);
    }
}
