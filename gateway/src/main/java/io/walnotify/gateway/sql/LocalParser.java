package io.walnotify.gateway.sql;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.LongConsumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the statements that a listen-only gateway can answer. Each method gives null for anything else. */
public final class LocalParser {
    private static final String MODES =
            "( ,| isolation| level| serializable| repeatable| read| committed| uncommitted| write| only| not| deferrable){0,12}";

    private static final Pattern BEGIN = Pattern.compile("(begin( work| transaction)?|start transaction)" + MODES);
    private static final Pattern END = Pattern.compile("(commit|end|rollback|abort)( work| transaction)?");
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

    private static final int MOST_TOKENS = 48;
    private static final int MOST_PARAMETERS = 16;

    private final TokenReader in;

    private LocalParser(TokenReader in) {
        this.in = in;
    }

    /** The statements of a text, or null if any of them needs a server. */
    public static @Nullable List<LocalStatement> parse(
            byte[] text, int start, int end, Dialect dialect, LongConsumer reserve) {
        List<LocalStatement> statements = new ArrayList<>();
        Lexer lexer = new Lexer(text, start, end, dialect);
        StatementLimit limit = new StatementLimit(reserve);
        Classifier classifier = new Classifier(text, dialect, limit);
        List<Token> tokens = new ArrayList<>();
        for (Token token = lexer.next(); token != null || !tokens.isEmpty(); token = lexer.next()) {
            if (token != null && !token.is(text, ";")) {
                tokens.add(token);
            } else if (!tokens.isEmpty()) {
                limit.count();
                Command command = classifier.classify(tokens, List.of());
                if (!(command instanceof Command.Subscribe)) {
                    reserve.accept(footprintOf(tokens));
                }
                LocalStatement statement = new LocalParser(new TokenReader(tokens, text, dialect)).statement(command);
                if (statement == null) {
                    return null;
                }
                statements.add(statement);
                tokens.clear();
            }
            if (tokens.size() > MOST_TOKENS) {
                return null;
            }
        }
        return statements;
    }

    private static long footprintOf(List<Token> tokens) {
        return 48L * tokens.size()
                + 4L * (tokens.get(tokens.size() - 1).end() - tokens.get(0).start());
    }

    private @Nullable LocalStatement statement(Command command) {
        if (command instanceof Command.Subscribe subscribe) {
            boolean unnamed = subscribe.changes().stream().anyMatch(change -> "".equals(change.channel()));
            return unnamed ? null : new LocalStatement.Subscribe(subscribe);
        }
        String words = in.words();
        if (BEGIN.matcher(words).matches()) {
            return new LocalStatement.Begin(words.startsWith("begin") ? "BEGIN" : "START TRANSACTION");
        }
        if (END.matcher(words).matches()) {
            boolean commits = command instanceof Command.Commit;
            return new LocalStatement.End(commits ? "COMMIT" : "ROLLBACK", commits);
        }
        if (words.equals("discard all")) {
            return new LocalStatement.DiscardAll("DISCARD ALL");
        }
        String tag = SET_WITHOUT_EFFECT.matcher(words).matches() ? "SET" : TAGS_WITHOUT_EFFECT.get(words);
        if (tag != null) {
            return new LocalStatement.NoEffect(tag);
        }
        LocalStatement statement = withArguments();
        return in.atEnd() ? statement : null;
    }

    private @Nullable LocalStatement withArguments() {
        if (in.take("select")) {
            return select();
        }
        if (in.take("set")) {
            return set();
        }
        if (in.take("reset", "all")) {
            return new LocalStatement.Assign("RESET", null, null, false);
        }
        if (in.take("reset")) {
            String name = setting();
            return name == null ? null : new LocalStatement.Assign("RESET", name, null, false);
        }
        if (in.take("show")) {
            String name = setting();
            return name == null ? null : show(name);
        }
        String channel = in.take("notify") ? in.identifier() : null;
        String payload = in.take(",") ? in.string() : "";
        return channel == null || payload == null ? null : new LocalStatement.Notify("NOTIFY", channel, payload);
    }

    private static LocalStatement show(String name) {
        String column = switch (name) {
            case "timezone" -> "TimeZone";
            case "datestyle" -> "DateStyle";
            case "intervalstyle" -> "IntervalStyle";
            default -> name;
        };
        var value = new Expression.Invocation(
                Expression.Function.CURRENT_SETTING, List.of(new Expression.Constant(Expression.Type.TEXT, name)));
        return new LocalStatement.Select("SHOW", List.of(new LocalStatement.Column(column, value)));
    }

    private @Nullable String setting() {
        String name = in.take("time", "zone") ? "timezone" : in.name();
        return name == null ? null : name.toLowerCase(Locale.ROOT);
    }

    private @Nullable LocalStatement set() {
        boolean local = !in.take("session") && in.take("local");
        String name = setting();
        if (name == null || !(in.take("=") || in.take("to") || name.equals("timezone"))) {
            return null;
        }
        if (in.take("default")) {
            return new LocalStatement.Assign("SET", name, null, local);
        }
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
        return new LocalStatement.Assign("SET", name, String.join(", ", values), local);
    }

    private @Nullable LocalStatement select() {
        List<LocalStatement.Column> columns = new ArrayList<>();
        do {
            Expression value = expression();
            String name = value instanceof Expression.Invocation call
                    ? call.function().sqlName.replaceFirst(".*\\.", "")
                    : "?column?";
            name = in.take("as") ? in.name() : name;
            if (value == null || name == null) {
                return null;
            }
            columns.add(new LocalStatement.Column(name, value));
        } while (in.take(","));
        return new LocalStatement.Select("SELECT", columns);
    }

    private @Nullable Expression expression() {
        Integer number = in.integer();
        if (number != null) {
            Integer other = in.take("+") ? in.integer() : Integer.valueOf(0);
            return other == null ? null : new Expression.Constant(Expression.Type.INT4, number + other);
        }
        if (in.take("true")) {
            return new Expression.Constant(Expression.Type.BOOL, true);
        }
        Expression text = text();
        return text == null ? invocation() : text;
    }

    private @Nullable Expression text() {
        if (in.take("$")) {
            Integer number = in.integer();
            return number == null || number < 1 || number > MOST_PARAMETERS ? null : new Expression.Parameter(number);
        }
        if (in.take("null")) {
            return new Expression.Constant(Expression.Type.TEXT, null);
        }
        String string = in.string();
        return string == null ? null : new Expression.Constant(Expression.Type.TEXT, string);
    }

    private @Nullable Expression invocation() {
        String name = requireNonNullElse(in.name(), "").replaceFirst("^pg_catalog\\.", "");
        Expression.Function function = Stream.of(Expression.Function.values())
                .filter(known -> known.sqlName.equals(name))
                .findFirst()
                .orElse(null);
        if (function == null || !in.take("(")) {
            return null;
        }
        List<Expression> arguments = new ArrayList<>();
        while (arguments.size() < function.arguments) {
            Expression argument = arguments.isEmpty() || in.take(",") ? text() : null;
            if (argument == null) {
                return null;
            }
            in.take(":", ":", "text");
            arguments.add(argument);
        }
        return in.take(")") ? new Expression.Invocation(function, arguments) : null;
    }
}
