package io.walnotify.gateway.sql;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a {@link Command.Select} can select. */
public sealed interface Expression {
    /** A type, with its oid and its length as a RowDescription gives them. */
    enum Type {
        BOOL(16, 1),
        INT8(20, 8),
        INT4(23, 4),
        TEXT(25, -1),
        TIMESTAMPTZ(1184, 8),
        VOID(2278, 4);

        public final int oid;
        public final int length;

        Type(int oid, int length) {
            this.oid = oid;
            this.length = length;
        }
    }

    /** A function, by the name under which it is called. */
    enum Function {
        PG_BACKEND_PID("pg_backend_pid", Type.INT4, 0),
        PG_IS_IN_RECOVERY("pg_is_in_recovery", Type.BOOL, 0),
        PG_ADVISORY_UNLOCK_ALL("pg_advisory_unlock_all", Type.VOID, 0),
        NOW("now", Type.TIMESTAMPTZ, 0),
        CURRENT_SETTING("current_setting", Type.TEXT, 1),
        PG_NOTIFY("pg_notify", Type.VOID, 2),
        WALNOTIFY_NOTIFY("walnotify.notify", Type.VOID, 2);

        final String sqlName;
        final Type result;
        final int arguments;

        Function(String sqlName, Type result, int arguments) {
            this.sqlName = sqlName;
            this.result = result;
            this.arguments = arguments;
        }
    }

    Type type();

    /** The highest number of a parameter in it, or 0. */
    default int parameters() {
        return 0;
    }

    /** The value is a Boolean, an Integer, a String or null. */
    record Constant(Type type, @Nullable Object value) implements Expression {}

    /** {@code $1} and so on, which is always taken as text. */
    record Parameter(int parameters) implements Expression {
        @Override
        public Type type() {
            return Type.TEXT;
        }
    }

    /** All its arguments are text. */
    record Invocation(Function function, List<Expression> arguments) implements Expression {
        @Override
        public Type type() {
            return function.result;
        }

        @Override
        public int parameters() {
            return arguments.stream().mapToInt(Expression::parameters).max().orElse(0);
        }
    }
}
