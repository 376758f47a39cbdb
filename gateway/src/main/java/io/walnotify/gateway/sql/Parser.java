package io.walnotify.gateway.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import io.walnotify.gateway.sql.Command.Change;
import io.walnotify.gateway.sql.Command.Span;
import io.walnotify.gateway.sql.Script.Purpose;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Says what one statement is. Whatever it does not recognise exactly is null here and is left to a server, which is how
 * {@code LISTEN *} stays a syntax error.
 *
 * <p>A statement that goes to a server is read only as far as it bears on notifications, since the server checks the rest.
 * One that the gateway answers is read to its end.
 */
record Parser(TokenReader in, Purpose purpose, StatementLimit limit) {
    /** A statement with more tokens is not answered. */
    static final int MOST_ANSWERED = 48;

    private static final String MODES =
            "( ,| isolation| level| serializable| repeatable| read| committed| uncommitted| write| only| not| deferrable){0,12}";

    private static final Pattern BEGIN = Pattern.compile("(begin( work| transaction)?|start transaction)" + MODES);
    private static final Pattern SET_WITHOUT_EFFECT = Pattern.compile(
            "set (session characteristics as )?transaction" + MODES + "|set session authorization default");

    private static final Map<String, String> TAGS_WITHOUT_EFFECT = Map.of(
            "close all", "CLOSE CURSOR ALL",
            "deallocate all", "DEALLOCATE ALL",
            "deallocate prepare all", "DEALLOCATE ALL",
            "discard plans", "DISCARD PLANS",
            "discard sequences", "DISCARD SEQUENCES",
            "discard temp", "DISCARD TEMP",
            "discard temporary", "DISCARD TEMP",
            "reset session authorization", "RESET");

    @Nullable
    Command parse() {
        if (purpose != Purpose.ANSWER) {
            return statement();
        }
        if (in.size() > MOST_ANSWERED) {
            return null;
        }
        // Channels are short, and the limit counts them.
        if (!in.at("listen", "unlisten", "do")) {
            limit.reserve(in.footprint());
        }
        String words = in.words();
        if (BEGIN.matcher(words).matches()) {
            return statement();
        }
        String tag = SET_WITHOUT_EFFECT.matcher(words).matches() ? "SET" : TAGS_WITHOUT_EFFECT.get(words);
        if (tag != null) {
            return new Command.NoEffect(tag);
        }
        Command command = statement();
        return in.atEnd() ? command : null;
    }

    private @Nullable Command statement() {
        if (in.take("select")) {
            return purpose == Purpose.ANSWER ? new SelectParser(in).select() : null;
        }
        if (in.at("listen", "unlisten")) {
            return subscription();
        }
        if (in.take("notify")) {
            return notification();
        }
        if (in.take("do")) {
            return doBlock();
        }
        if (in.take("set")) {
            return set();
        }
        if (in.take("reset")) {
            return in.take("all") ? Command.Assign.RESET_ALL : reset();
        }
        if (in.take("show")) {
            return show();
        }
        if (in.take("execute")) {
            String name = preparedName();
            return name == null ? null : new Command.Execute(name);
        }
        if (in.take("deallocate")) {
            in.skipUnlessLast("prepare");
            String name = in.at("all") ? null : preparedName();
            return name == null ? null : new Command.Deallocate(name);
        }
        return transactionControl();
    }

    private @Nullable Command transactionControl() {
        if (in.take("discard", "all")) {
            return new Command.DiscardAll("DISCARD ALL");
        }
        if (in.at("begin", "start")) {
            return new Command.Begin(in.at("begin") ? "BEGIN" : "START TRANSACTION");
        }
        if (in.take("savepoint")) {
            return new Command.Savepoint(savepoint());
        }
        if (in.take("release")) {
            return new Command.Release(savepoint());
        }
        boolean commits = in.takeAny("commit", "end");
        if (!commits && !in.takeAny("rollback", "abort")) {
            return null;
        }
        in.takeAny("work", "transaction");
        if (commits) {
            return new Command.Commit();
        }
        return in.take("to") ? new Command.RollbackTo(savepoint()) : new Command.Rollback();
    }

    /** The word SAVEPOINT is optional before the name, and may also be the name. */
    private String savepoint() {
        in.skipUnlessLast("savepoint");
        return requireNonNullElse(in.lastIdentifier(), "");
    }

    /** A prepared statement's name as the protocol's messages give it: with a character for each of the client's bytes. */
    private @Nullable String preparedName() {
        String name = in.lastIdentifier();
        return name == null
                ? null
                : new String(name.getBytes(in.dialect().client().charset()), ISO_8859_1);
    }

    private @Nullable Command notification() {
        String channel = in.identifier();
        Span head = in.taken();
        String payload = in.take(",") ? payload() : "";
        return channel == null || payload == null || !in.atEnd() || (channel.isEmpty() && purpose != Purpose.ANSWER)
                ? null
                : new Command.Notify(channel, payload, head, in.taken().end());
    }

    private @Nullable String payload() {
        if (purpose == Purpose.ANSWER) {
            return in.string();
        }
        return in.skipString() && (!in.take("uescape") || in.skipString()) ? "" : null;
    }

    private @Nullable Command show() {
        if (purpose != Purpose.ANSWER && in.take("transaction_read_only")) {
            return in.atEnd() ? new Command.ShowReadOnly() : null;
        }
        String name = setting();
        if (name == null || !in.atEnd()) {
            return null;
        }
        return purpose == Purpose.ANSWER ? SelectParser.show(name) : new Command.ShowSetting(name);
    }

    private @Nullable Command reset() {
        String name = setting();
        return name == null ? null : new Command.Assign("RESET", name, null, false);
    }

    private @Nullable Command set() {
        boolean local = !in.take("session") && in.take("local");
        String name = setting();
        if (name == null || !(in.takeAny("=", "to") || name.equals("timezone"))) {
            return null;
        }
        if (in.take("default")) {
            return new Command.Assign("SET", name, null, local);
        }
        String value = purpose == Purpose.ANSWER ? values() : plainValue();
        return value == null ? null : new Command.Assign("SET", name, value, local);
    }

    /** A setting's name in lower case. Where there is a server, it keeps all but the {@link ListenSettings}. */
    private @Nullable String setting() {
        String written = in.take("time", "zone") ? "timezone" : in.name();
        String name = written == null ? null : written.toLowerCase(Locale.ROOT);
        return name != null && (purpose == Purpose.ANSWER || ListenSettings.NAMES.contains(name)) ? name : null;
    }

    private String plainValue() {
        String value = in.stringOrIdentifier();
        return value != null && in.atEnd() ? value : ListenSettings.UNREADABLE;
    }

    private @Nullable String values() {
        List<String> values = new ArrayList<>();
        do {
            String sign = in.take("-") ? "-" : "";
            Integer number = in.integer();
            String string = number == null ? in.string() : sign + number;
            String value = string == null ? in.name() : string;
            if (value == null) {
                return null;
            }
            values.add(value);
        } while (in.take(","));
        return String.join(", ", values);
    }

    /** One whose body is {@code BEGIN}, any number of LISTEN and UNLISTEN statements, and {@code END}. */
    private @Nullable Command doBlock() {
        boolean languageFirst = in.take("language");
        Lexer body = !languageFirst || "plpgsql".equals(in.stringOrIdentifier()) ? in.code() : null;
        if (body == null
                || (!languageFirst && in.take("language") && !"plpgsql".equals(in.stringOrIdentifier()))
                || !in.atEnd()) {
            return null;
        }
        List<Change> changes = new ArrayList<>();
        List<Integer> keywords = new ArrayList<>();
        TokenReader statement = in.statementOf(body);
        if (!statement.take("begin")) {
            return null;
        }
        for (; statement.at("listen", "unlisten"); statement = in.statementOf(body)) {
            if (!addChange(statement, changes, keywords)) {
                return null;
            }
            limit.count();
        }
        boolean ends = statement.take("end") && statement.atEnd() && body.next() == null;
        return ends && !changes.isEmpty() ? new Command.Subscribe("DO", changes, keywords) : null;
    }

    private @Nullable Command subscription() {
        String tag = in.at("listen") ? "LISTEN" : "UNLISTEN";
        List<Change> changes = new ArrayList<>(1);
        List<Integer> keywords = new ArrayList<>(1);
        return addChange(in, changes, keywords)
                ? new Command.Subscribe(tag, List.copyOf(changes), List.copyOf(keywords))
                : null;
    }

    /** Reads a LISTEN or an UNLISTEN, and says whether it is well formed. Only a server can refuse an empty name. */
    private boolean addChange(TokenReader statement, List<Change> changes, List<Integer> keywords) {
        if (statement.take("unlisten", "*")) {
            changes.add(Change.UNLISTEN_ALL);
            return statement.atEnd();
        }
        boolean listen = statement.at("listen");
        if (listen) {
            keywords.add(statement.position());
        }
        statement.takeAny("listen", "unlisten");
        String channel = statement.lastIdentifier();
        changes.add(new Change(listen, channel));
        return channel != null && !(channel.isEmpty() && purpose == Purpose.ANSWER);
    }
}
