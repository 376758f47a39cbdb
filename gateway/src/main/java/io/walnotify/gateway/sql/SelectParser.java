package io.walnotify.gateway.sql;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The part of the {@link Parser} that reads the columns of a SELECT. Each method gives null for what needs a server. */
record SelectParser(TokenReader in) {
    private static final int MOST_PARAMETERS = 16;

    static Command show(String name) {
        String column = switch (name) {
            case "timezone" -> "TimeZone";
            case "datestyle" -> "DateStyle";
            case "intervalstyle" -> "IntervalStyle";
            default -> name;
        };
        var value = new Expression.Invocation(
                Expression.Function.CURRENT_SETTING, List.of(new Expression.Constant(Expression.Type.TEXT, name)));
        return new Command.Select("SHOW", List.of(new Command.Column(column, value)));
    }

    @Nullable
    Command select() {
        if (in.take("count", "(", "*", ")", "from")) {
            return takeChannels() ? channels("count", Expression.Type.INT8) : null;
        }
        if (in.take("*", "from")) {
            return takeChannels() ? channels(Call.CHANNELS, Expression.Type.TEXT) : null;
        }
        if (takeChannels()) {
            String name = in.take("as") ? in.name() : Call.CHANNELS;
            return name == null ? null : channels(name, Expression.Type.TEXT);
        }
        List<Command.Column> columns = new ArrayList<>();
        do {
            Expression value = expression();
            String name = value instanceof Expression.Invocation call
                    ? call.function().sqlName.replaceFirst(".*\\.", "")
                    : "?column?";
            name = in.take("as") ? in.name() : name;
            if (value == null || name == null) {
                return null;
            }
            columns.add(new Command.Column(name, value));
        } while (in.take(","));
        return new Command.Select("SELECT 1", columns);
    }

    private boolean takeChannels() {
        return in.take(Call.CHANNELS, "(", ")") || in.take("pg_catalog", ".", Call.CHANNELS, "(", ")");
    }

    private static Command channels(String column, Expression.Type type) {
        return new Command.SelectChannels(new Command.Column(column, new Expression.Constant(type, null)));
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
