package io.walnotify.gateway.sql;

import static java.util.Objects.requireNonNull;

import io.walnotify.hub.Resume;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A statement, as far as the gateway has to understand it: to follow a server's session, or to answer in its place. */
public sealed interface Command {
    Command OTHER = new Other();

    /** Whether a function could run in it, and do what the gateway does not see. */
    static boolean mayCallFunctions(Command command) {
        return command instanceof Other
                || command instanceof Calling
                || command instanceof Execute
                || (command instanceof Assign assign && assign.isComputed());
    }

    /** One of a kind that the gateway can answer without a server. */
    sealed interface Local extends Command {
        /** The command tag that the client expects. */
        String tag();
    }

    /**
     * One LISTEN or UNLISTEN.
     *
     * @param channel null for {@code UNLISTEN *}
     * @param resume the settings when it ran
     */
    record Change(boolean listen, @Nullable String channel, Resume resume) {
        public static final Change UNLISTEN_ALL = new Change(false, null);

        public Change(boolean listen, @Nullable String channel) {
            this(listen, channel, Resume.NONE);
        }
    }

    /**
     * SET or RESET.
     *
     * @param name in lower case, or null for all
     * @param value null for the default
     */
    record Assign(
            String tag, @Nullable String name, @Nullable String value, boolean local) implements Local {
        /** What a call of {@code set_config} does, whose value only the server knows. */
        public static Assign computed(String name) {
            return new Assign("SELECT", name, ListenSettings.UNREADABLE, false);
        }

        public static final Assign RESET_ALL = new Assign("RESET", null, null, false);

        /** Whether it stands for a call of {@code set_config}, and not for a statement of its own. */
        public boolean isComputed() {
            return tag.equals("SELECT");
        }

        /** Whether it can change the {@link ListenSettings}. */
        public boolean bearsOnListening() {
            return name == null || ListenSettings.NAMES.contains(name);
        }
    }

    /**
     * LISTEN, UNLISTEN, or a DO block of nothing else.
     *
     * @param keywords where each LISTEN keyword starts
     */
    record Subscribe(String tag, List<Change> changes, List<Integer> keywords) implements Local {
        public static final Subscribe DISCARD_ALL =
                new Subscribe("DISCARD ALL", List.of(Change.UNLISTEN_ALL), List.of());

        public List<String> channelsListenedTo() {
            return changes.stream()
                    .filter(Change::listen)
                    .map(change -> requireNonNull(change.channel()))
                    .toList();
        }

        public boolean listens() {
            return !keywords.isEmpty();
        }
    }

    /**
     * NOTIFY.
     *
     * @param payload empty if a server is to read it
     * @param head the keyword and the channel
     * @param end where the payload ends, or the channel if there is none
     */
    record Notify(String channel, String payload, Span head, int end) implements Local {
        @Override
        public String tag() {
            return "NOTIFY";
        }
    }

    /** BEGIN or START TRANSACTION. */
    record Begin(String tag) implements Local {}

    /** COMMIT or END. */
    record Commit() implements Local {
        @Override
        public String tag() {
            return "COMMIT";
        }
    }

    /** ROLLBACK or ABORT. */
    record Rollback() implements Local {
        @Override
        public String tag() {
            return "ROLLBACK";
        }
    }

    /** DISCARD ALL. */
    record DiscardAll(String tag) implements Local {}

    /** One that has nothing to act on without a server, such as CLOSE ALL. */
    record NoEffect(String tag) implements Local {}

    /** A SELECT without FROM, or a SHOW. Either gives one row. */
    record Select(String tag, List<Column> columns) implements Local {}

    /** {@code pg_listening_channels()} alone, or the count of its rows. */
    record SelectChannels(Column column) implements Local {
        /** The number of rows follows. */
        @Override
        public String tag() {
            return "SELECT";
        }
    }

    /** A column of a {@link Select}. */
    record Column(String name, Expression value) {}

    /** SAVEPOINT. */
    record Savepoint(String name) implements Command {}

    /** RELEASE. */
    record Release(String name) implements Command {}

    /** ROLLBACK TO. */
    record RollbackTo(String name) implements Command {}

    /** A statement with calls that the gateway replaces, in the order of the text. */
    record Calling(List<Call> calls) implements Command {
        /** Whether a command calls {@code pg_listening_channels()}. */
        public static boolean readsChannels(Command command) {
            return command instanceof Calling calling
                    && calling.calls.stream().anyMatch(call -> call.function() == Call.Function.PG_LISTENING_CHANNELS);
        }
    }

    /** {@code SHOW transaction_read_only}. */
    record ShowReadOnly() implements Command {}

    /** SHOW of one of the {@link ListenSettings}. */
    record ShowSetting(String name) implements Command {}

    /** EXECUTE without arguments. It can run what the protocol has prepared, which may be any of the others. */
    record Execute(String statement) implements Command {}

    /** DEALLOCATE of one statement. */
    record Deallocate(String statement) implements Command {}

    /** Any other statement. */
    record Other() implements Command {}

    /** A range of the client's bytes. */
    record Span(int start, int end) {}
}
