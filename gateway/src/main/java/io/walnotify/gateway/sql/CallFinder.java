package io.walnotify.gateway.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.walnotify.gateway.sql.Command.Span;
import java.util.ArrayList;
import java.util.List;

/** Watches a statement's tokens go by for {@link Call}s. */
final class CallFinder {
    private static final Token NONE = new Token(Token.Kind.SYMBOL, 0, 0);

    /** After these, a name with a parenthesis is that of a table with its columns. */
    private static final List<String> BEFORE_TABLE = List.of("as", "with", "recursive");

    private static final List<String> BEFORE_ITEM = List.of("select", "distinct", "from", "join");
    private static final List<String> AFTER_ITEM = List.of(
            ",",
            ")",
            "from",
            "where",
            "group",
            "order",
            "limit",
            "offset",
            "union",
            "intersect",
            "except",
            "join",
            "on",
            "cross",
            "left");

    private final byte[] text;
    private final StatementLimit limit;
    private final boolean findsNotify;

    /** The last five tokens, oldest first. */
    private final Token[] recent = {NONE, NONE, NONE, NONE, NONE};

    private final List<Call> found = new ArrayList<>();

    CallFinder(byte[] text, StatementLimit limit, boolean findsNotify) {
        this.text = text;
        this.limit = limit;
        this.findsNotify = findsNotify;
    }

    /** {@code depth} is the number of parentheses that are open after the token. */
    void see(Token token, int depth) {
        Call last = found.isEmpty() ? null : found.get(found.size() - 1);
        if (last != null && last.namesColumn() && last.span().end() == recent[4].end() && !isAny(token, AFTER_ITEM)) {
            found.set(found.size() - 1, new Call(last.function(), last.span(), false));
        }
        if (token.is(text, ")") && recent[4].is(text, "(") && names(recent[3], "pg_listening_channels")) {
            int first = recent[2].is(text, ".") ? 1 : 3;
            Token before = recent[first - 1];
            if (first == 3 || names(recent[1], "pg_catalog")) {
                boolean alone = isAny(before, BEFORE_ITEM) || (depth == 0 && before.is(text, ","));
                add(Call.Function.PG_LISTENING_CHANNELS, recent[first], token, alone);
            }
        } else if (findsNotify && token.is(text, "(")) {
            seeNotify(token);
        }
        System.arraycopy(recent, 1, recent, 0, 4);
        recent[4] = token;
    }

    private void seeNotify(Token parenthesis) {
        if (!recent[3].is(text, ".")) {
            if (names(recent[4], "pg_notify") && !isAny(recent[3], BEFORE_TABLE)) {
                add(Call.Function.PG_NOTIFY, recent[4], parenthesis, false);
            }
        } else if (names(recent[4], "pg_notify") && names(recent[2], "pg_catalog")) {
            add(Call.Function.PG_CATALOG_PG_NOTIFY, recent[2], parenthesis, false);
        } else if (names(recent[4], "notify") && names(recent[2], "walnotify")) {
            add(Call.Function.WALNOTIFY_NOTIFY, recent[2], parenthesis, false);
        }
    }

    private void add(Call.Function function, Token first, Token last, boolean namesColumn) {
        limit.count();
        found.add(new Call(function, new Span(first.start(), last.end()), namesColumn));
    }

    List<Call> found() {
        return found;
    }

    private boolean isAny(Token token, List<String> words) {
        return words.stream().anyMatch(word -> token.is(text, word));
    }

    private boolean names(Token token, String name) {
        return token.kind() == Token.Kind.QUOTED_NAME
                ? new String(text, token.start() + 1, token.end() - token.start() - 2, ISO_8859_1).equals(name)
                : token.is(text, name);
    }
}
