package io.walnotify.gateway.sql;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A statement that a listen-only gateway answers without a server. */
public sealed interface LocalStatement {
    /** The command tag, which for a query lacks the number of rows. */
    String tag();

    /** What it means for the session's channels and their settings. */
    default Command command() {
        return Command.OTHER;
    }

    /** LISTEN, UNLISTEN, or a DO block of those. */
    record Subscribe(Command.Subscribe command) implements LocalStatement {
        @Override
        public String tag() {
            return command.tag();
        }
    }

    /** BEGIN or START TRANSACTION. */
    record Begin(String tag) implements LocalStatement {}

    /** COMMIT or ROLLBACK. */
    record End(String tag, boolean commits) implements LocalStatement {
        @Override
        public Command command() {
            return commits ? new Command.Commit() : new Command.Rollback();
        }
    }

    /** DISCARD ALL. */
    record DiscardAll(String tag) implements LocalStatement {}

    /** One that has nothing to act on without a server, such as CLOSE ALL. */
    record NoEffect(String tag) implements LocalStatement {}

    /**
     * SET or RESET.
     *
     * @param name in lower case, or null for all
     * @param value null for the default
     */
    record Assign(
            String tag, @Nullable String name, @Nullable String value, boolean local) implements LocalStatement {
        @Override
        public Command command() {
            return name == null || ListenSettings.NAMES.contains(name)
                    ? new Command.Assign(name, value, local)
                    : Command.OTHER;
        }
    }

    /** NOTIFY. */
    record Notify(String tag, String channel, String payload) implements LocalStatement {}

    /** A SELECT without FROM, or a SHOW. Either gives one row. */
    record Select(String tag, List<Column> columns) implements LocalStatement {}

    /** A column of a {@link Select}. */
    record Column(String name, Expression value) {}
}
