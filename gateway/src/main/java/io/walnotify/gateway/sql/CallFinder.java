package io.walnotify.gateway.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import io.walnotify.gateway.sql.Command.Span;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Watches a statement's tokens go by for {@link Call}s, and for a {@code set_config} of one of the {@link ListenSettings}. */
final class CallFinder {
    private static final Token NONE = new Token(Token.Kind.SYMBOL, 0, 0);

    /** After these, a name with a parenthesis is that of a table with its columns. */
    private static final String[] BEFORE_TABLE = {"as", "with", "recursive"};

    private static final String[] RUN_AT_ONCE = {
        "select", "with", "values", "(", "insert", "update", "delete", "merge", "declare", "explain", "copy", "call"
    };

    /** The routines of the schema walnotify that are forwarded. */
    private static final Map<String, Call.Function> OWN = Map.of(
            "notify",
            Call.Function.WALNOTIFY_NOTIFY,
            "publish",
            Call.Function.WALNOTIFY_PUBLISH,
            "publish_event",
            Call.Function.WALNOTIFY_PUBLISH_EVENT);

    private final byte[] text;
    private final Dialect dialect;
    private final StatementLimit limit;
    private final Script.Purpose purpose;

    /** The last five tokens, oldest first. */
    private final Token[] recent = {NONE, NONE, NONE, NONE, NONE};

    private final List<Call> found = new ArrayList<>();
    private @Nullable String computedSetting;

    CallFinder(byte[] text, Dialect dialect, StatementLimit limit, Script.Purpose purpose) {
        this.text = text;
        this.dialect = dialect;
        this.limit = limit;
        this.purpose = purpose;
    }

    /** {@code depth} is the number of parentheses that are open after the token. */
    void see(Token token, int depth) {
        if (purpose == Script.Purpose.ANSWER) {
            return;
        }
        if (names(token, Call.CHANNELS)) {
            add(Call.Function.NAME_OF_CHANNELS, token, token);
        } else if (token.is(text, ")") && recent[4].is(text, "(") && names(recent[3], Call.CHANNELS)) {
            found.remove(found.size() - 1);
            int first = recent[2].is(text, ".") ? 1 : 3;
            if (first == 3 || names(recent[1], "pg_catalog")) {
                add(Call.Function.PG_LISTENING_CHANNELS, recent[first], token);
            }

        } else if (purpose == Script.Purpose.FORWARD && token.is(text, "(")) {
            seeNotify(token);
        } else if (computedSetting == null && depth > 0 && recent[3].is(text, "set_config")) {
            String name =
                    requireNonNullElse(Strings.of(token, text, dialect), "").toLowerCase(Locale.ROOT);
            computedSetting = ListenSettings.NAMES.contains(name) ? name : null;
        }
        System.arraycopy(recent, 1, recent, 0, 4);
        recent[4] = token;
    }

    private void seeNotify(Token parenthesis) {
        if (!recent[3].is(text, ".")) {
            if (names(recent[4], "pg_notify") && !recent[3].isAny(text, BEFORE_TABLE)) {
                add(Call.Function.PG_NOTIFY, recent[4], parenthesis);
            }
        } else if (names(recent[4], "pg_notify") && names(recent[2], "pg_catalog")) {
            add(Call.Function.PG_CATALOG_PG_NOTIFY, recent[2], parenthesis);
        } else if (names(recent[2], "walnotify")) {
            OWN.forEach((name, function) -> {
                if (names(recent[4], name)) {
                    add(function, recent[2], parenthesis);
                }
            });
        }
    }

    private void add(Call.Function function, Token first, Token last) {
        limit.count();
        found.add(new Call(function, new Span(first.start(), last.end())));
    }

    /**
     * What the calls make of a statement with this first token. A view or a function would keep a replacement. So would
     * PREPARE, which is wrong only for the channels.
     */
    Command command(Token first) {
        if (computedSetting != null && first.is(text, "select")) {
            return Command.Assign.computed(computedSetting);
        }
        if (first.is(text, "prepare")
                || found.stream().noneMatch(call -> call.function() == Call.Function.PG_LISTENING_CHANNELS)) {
            found.removeIf(call -> call.function() == Call.Function.PG_LISTENING_CHANNELS
                    || call.function() == Call.Function.NAME_OF_CHANNELS);
        }
        if (!first.is(text, "prepare") && !first.isAny(text, RUN_AT_ONCE)) {
            return Command.OTHER;
        }

        return found.isEmpty() ? Command.OTHER : new Command.Calling(List.copyOf(found));
    }

    private boolean names(Token token, String name) {
        return token.kind() == Token.Kind.QUOTED_NAME
                ? new String(text, token.start() + 1, token.end() - token.start() - 2, ISO_8859_1).equals(name)
                : token.is(text, name);
    }
}
