package io.walnotify.gateway.sql;

import static java.util.Objects.requireNonNull;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a statement means for the channels that a session listens to. */
public sealed interface Command {
    Command OTHER = new Other();

    /** One LISTEN or UNLISTEN. The channel is null for {@code UNLISTEN *}. */
    record Change(boolean listen, @Nullable String channel) {
        public static final Change UNLISTEN_ALL = new Change(false, null);
    }

    /**
     * LISTEN, UNLISTEN, or a DO block of nothing else.
     *
     * @param tag the command tag that the client expects
     * @param keywords where each LISTEN keyword starts
     */
    record Subscribe(String tag, List<Change> changes, List<Integer> keywords) implements Command {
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
     * @param head the keyword and the channel
     * @param end where the payload ends, or the channel if there is none
     */
    record Notify(String channel, Span head, int end) implements Command {}

    /** COMMIT or END. */
    record Commit() implements Command {}

    /** ROLLBACK or ABORT. */
    record Rollback() implements Command {}

    /** SAVEPOINT. */
    record Savepoint(String name) implements Command {}

    /** RELEASE. */
    record Release(String name) implements Command {}

    /** ROLLBACK TO. */
    record RollbackTo(String name) implements Command {}

    /** A query that calls {@code pg_listening_channels()}, at these places. */
    record ReadChannels(List<Span> calls) implements Command {}

    /** EXECUTE without arguments. It can run what the protocol has prepared, which may be any of the others. */
    record Execute(String statement) implements Command {}

    /** DEALLOCATE of one statement. */
    record Deallocate(String statement) implements Command {}

    /** Any other statement. */
    record Other() implements Command {}

    /** A range of the client's bytes. */
    record Span(int start, int end) {}
}
