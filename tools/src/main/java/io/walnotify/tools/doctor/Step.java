package io.walnotify.tools.doctor;

import org.jspecify.annotations.Nullable;

/**
 * One step of a fix.
 *
 * @param primary whether it is for the primary, even if the server that was examined is a standby
 * @param text safe on a terminal
 * @param change the setting that it changes, if it does, which a platform has another way to do
 */
public record Step(
        Action action,
        boolean primary,
        String text,
        @Nullable Change change) {
    /** A setting's new value. */
    public record Change(String setting, String value) {}

    /** Who or what carries a step out. */
    public enum Action {
        /** A line for psql, as a superuser in the database that was examined. */
        SQL,
        /** The same, on a connection with {@code replication=database}. */
        REPLICATION,
        SHELL,
        RESTART,
        /** What needs a person's judgement. */
        MANUAL
    }

    static final Step RELOAD = sql("SELECT pg_reload_conf()");
    static final Step RESTART = new Step(Action.RESTART, false, "Restart the server.");

    Step(Action action, boolean primary, String text) {
        this(action, primary, text, null);
    }

    static Step sql(String statement) {
        return new Step(Action.SQL, false, statement + ";");
    }

    static Step set(String setting, String value) {
        return new Step(
                Action.SQL,
                false,
                "ALTER SYSTEM SET " + setting + " = " + Quoting.literal(value) + ";",
                new Change(setting, value));
    }

    /** A database URL's text has no quote in it, and no login. */
    static Step walnotify(String command, String database) {
        return new Step(Action.SHELL, false, "walnotify " + command + " --db '" + database + "'");
    }

    static Step manual(String advice) {
        return new Step(Action.MANUAL, false, advice);
    }

    Step onThePrimary() {
        return new Step(action, true, text, change);
    }

    /** The step as printed. Advice becomes an SQL comment, so that a fix in SQL can be pasted whole. */
    String line() {
        return switch (action) {
            case SQL, REPLICATION -> text;
            case SHELL -> "$ " + text;
            case RESTART, MANUAL -> "-- " + text;
        };
    }
}
