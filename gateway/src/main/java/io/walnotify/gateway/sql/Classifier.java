package io.walnotify.gateway.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import io.walnotify.gateway.sql.Command.Change;
import io.walnotify.gateway.sql.Command.Span;
import io.walnotify.gateway.sql.Token.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Says what a statement is from its first tokens. Whatever it does not recognise exactly is {@link Command#OTHER} and
 * goes to the server unchanged, which is how {@code LISTEN *} stays a syntax error.
 */
final class Classifier {
    private final byte[] text;
    private final Dialect dialect;
    private final StatementLimit limit;

    Classifier(byte[] text, Dialect dialect, StatementLimit limit) {
        this.text = text;
        this.dialect = dialect;
        this.limit = limit;
    }

    Command classify(List<Token> head, List<Call> calls) {
        if (at(head, 0, "listen", "unlisten")) {
            Change change = change(head);
            return change == null
                    ? Command.OTHER
                    : new Command.Subscribe(
                            change.listen() ? "LISTEN" : "UNLISTEN",
                            List.of(change),
                            change.listen() ? List.of(head.get(0).start()) : List.of());
        }
        if (at(head, 0, "notify")) {
            return notification(head);
        }
        if (at(head, 0, "do")) {
            return doBlock(head);
        }
        if (at(head, 0, "set", "reset")) {
            return assignment(new TokenReader(head, text, dialect));
        }
        if (at(head, 0, "commit", "end")) {
            return new Command.Commit();
        }
        if (at(head, 0, "savepoint")) {
            return new Command.Savepoint(savepoint(head, 1));
        }
        if (at(head, 0, "release")) {
            return new Command.Release(savepoint(head, 1));
        }
        if (at(head, 0, "rollback", "abort")) {
            int to = at(head, 1, "work", "transaction") ? 2 : 1;
            return at(head, to, "to") ? new Command.RollbackTo(savepoint(head, to + 1)) : new Command.Rollback();
        }
        String executed = at(head, 0, "execute") ? statement(head, 1) : null;
        if (executed != null) {
            return new Command.Execute(executed);
        }
        int name = at(head, 1, "prepare") && head.size() > 2 ? 2 : 1;
        String deallocated = at(head, 0, "deallocate") && !at(head, name, "all") ? statement(head, name) : null;
        if (deallocated != null) {
            return new Command.Deallocate(deallocated);
        }
        if (head.size() == 2 && at(head, 0, "show") && at(head, 1, "transaction_read_only")) {
            return new Command.ShowReadOnly();
        }
        return calls.isEmpty() ? Command.OTHER : calling(head, calls);
    }

    private static Command assignment(TokenReader in) {
        if (in.take("reset", "all")) {
            return Command.Assign.RESET_ALL;
        }
        boolean sets = !in.take("reset") && in.take("set");
        boolean local = !in.take("session") && in.take("local");
        String name = requireNonNullElse(in.name(), "").toLowerCase(Locale.ROOT);
        if (!ListenSettings.NAMES.contains(name) || in.take("from", "current")) {
            return Command.OTHER;
        }
        if (!sets || !(in.take("=") || in.take("to")) || in.take("default")) {
            return new Command.Assign(name, null, local);
        }
        String string = in.string();
        String value = string == null ? in.identifier() : string;
        return new Command.Assign(name, value != null && in.atEnd() ? value : ListenSettings.UNREADABLE, local);
    }

    /** The gateway's setting that a call of {@code set_config} names, given its first argument. */
    @Nullable
    String settingNamedBy(Token argument) {
        String name = isString(argument)
                ? requireNonNullElse(Strings.of(argument, text, dialect), "").toLowerCase(Locale.ROOT)
                : "";
        return ListenSettings.NAMES.contains(name) ? name : null;
    }

    /** A view or a function would keep the replacement. So would PREPARE, which is wrong only for the channels. */
    private Command calling(List<Token> head, List<Call> calls) {
        boolean query = at(head, 0, "select", "with", "values", "(");
        boolean runsQuery = at(head, 0, "prepare", "declare", "explain", "copy");
        List<Call> replaced = calls.stream()
                .filter(call -> query || (runsQuery && call.function() != Call.Function.PG_LISTENING_CHANNELS))
                .toList();
        return replaced.isEmpty() ? Command.OTHER : new Command.Calling(replaced);
    }

    /** A prepared statement's name as the protocol's messages give it: with a character for each of the client's bytes. */
    private @Nullable String statement(List<Token> head, int from) {
        String name = Names.of(head.subList(from, head.size()), text, dialect);
        return name == null ? null : new String(name.getBytes(dialect.client().charset()), ISO_8859_1);
    }

    private @Nullable Change change(List<Token> statement) {
        if (statement.size() == 2 && at(statement, 0, "unlisten") && at(statement, 1, "*")) {
            return Change.UNLISTEN_ALL;
        }
        String channel = Names.of(statement.subList(1, statement.size()), text, dialect);
        return channel == null ? null : new Change(at(statement, 0, "listen"), channel);
    }

    private Command notification(List<Token> head) {
        int comma = 1;
        while (comma < head.size() && !at(head, comma, ",")) {
            comma++;
        }
        String channel = Names.of(head.subList(1, comma), text, dialect);
        int payloadTokens = head.size() - comma - 1;
        boolean escaped = payloadTokens == 3 && at(head, comma + 2, "uescape") && isString(head.get(comma + 3));
        if (channel == null
                || channel.isEmpty()
                || (comma < head.size() && !((payloadTokens == 1 || escaped) && isString(head.get(comma + 1))))) {
            return Command.OTHER;
        }
        return new Command.Notify(
                channel,
                new Span(head.get(0).start(), head.get(comma - 1).end()),
                head.get(head.size() - 1).end());
    }

    private static boolean isString(Token token) {
        return token.kind() == Kind.STRING || token.kind() == Kind.DOLLAR_STRING;
    }

    /** The word SAVEPOINT is optional before the name, and may also be the name. */
    private String savepoint(List<Token> head, int from) {
        int name = at(head, from, "savepoint") && head.size() > from + 1 ? from + 1 : from;
        return requireNonNullElse(Names.of(head.subList(name, head.size()), text, dialect), "");
    }

    private Command doBlock(List<Token> head) {
        boolean languageFirst = at(head, 1, "language");
        int language = languageFirst ? 1 : 2;
        boolean plpgsql = head.size() == 4 && at(head, language, "language") && isPlpgsql(head.get(language + 1));
        Span body = head.size() == 2 || plpgsql ? content(head.get(plpgsql && languageFirst ? 3 : 1)) : null;
        return body == null ? Command.OTHER : subscriptionsIn(new Lexer(text, body.start(), body.end(), dialect));
    }

    private boolean isPlpgsql(Token token) {
        return token.is(text, "plpgsql") || source(token.start(), token.end()).matches("(['\"])plpgsql\\1");
    }

    /** Where a string's value is, if it stands in the text unescaped. */
    private @Nullable Span content(Token string) {
        String source = source(string.start(), string.end());
        int delimiter = string.kind() == Kind.DOLLAR_STRING
                ? source.indexOf('$', 1) + 1
                : source.matches("'[^'\\\\]*+'") ? 1 : 0;
        return delimiter == 0 ? null : new Span(string.start() + delimiter, string.end() - delimiter);
    }

    /** {@code BEGIN}, any number of LISTEN and UNLISTEN statements, and {@code END}. */
    private Command subscriptionsIn(Lexer body) {
        Token begin = body.next();
        if (begin == null || !begin.is(text, "begin")) {
            return Command.OTHER;
        }
        List<Change> changes = new ArrayList<>();
        List<Integer> keywords = new ArrayList<>();
        List<Token> statement = untilSemicolon(body);
        for (; at(statement, 0, "listen", "unlisten"); statement = untilSemicolon(body)) {
            Change change = change(statement);
            if (change == null) {
                return Command.OTHER;
            }
            limit.count();
            changes.add(change);
            if (change.listen()) {
                keywords.add(statement.get(0).start());
            }
        }
        boolean ends = statement.size() == 1 && at(statement, 0, "end") && body.next() == null;
        return ends && !changes.isEmpty() ? new Command.Subscribe("DO", changes, keywords) : Command.OTHER;
    }

    private List<Token> untilSemicolon(Lexer lexer) {
        List<Token> tokens = new ArrayList<>();
        for (Token token = lexer.next();
                token != null && !token.is(text, ";") && tokens.size() < 8;
                token = lexer.next()) {
            tokens.add(token);
        }
        return tokens;
    }

    private boolean at(List<Token> tokens, int index, String... anyOf) {
        for (String expected : anyOf) {
            if (index < tokens.size() && tokens.get(index).is(text, expected)) {
                return true;
            }
        }
        return false;
    }

    private String source(int start, int end) {
        return new String(text, start, end - start, ISO_8859_1);
    }
}
