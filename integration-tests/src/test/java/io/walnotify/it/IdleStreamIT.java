package io.walnotify.it;

import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.replay.NotificationStream;
import io.walnotify.replay.StreamOptions;
import io.walnotify.sandbox.Postgres;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** The loop of docs/java-api.md, with its position stored in the database that it reads. */
@Execution(ExecutionMode.CONCURRENT)
class IdleStreamIT {
    @AutoClose
    private final Postgres server = Shared.SANDBOX.primary();

    private final Database database = Database.installed(server);
    private Position stored;
    private int commits;

    @Test
    void itLetsAnIdleDatabaseRestAndStillFollowsABusyOne() {
        database.execute("CREATE TABLE store AS SELECT ''::text AS position");
        try (Client store = database.connect();
                NotificationStream stream =
                        NotificationStream.open(StreamOptions.durable(database.url(), database.slot(), null))) {
            Wait.withinLimit().until(() -> apply(stream, store) > 0);
            Wait.throughout(Duration.ofSeconds(5)).until(() -> apply(stream, store) <= 6);

            database.execute(Database.filler(5000));
            Lsn written = Lsn.parse(database.query("SELECT pg_current_wal_lsn()"));
            Wait.withinLimit().until(() -> apply(stream, store) > 0 && written.bytesAfter(stored.lsn()) < 64 * 1024);
        }
    }

    /** Returns how often it has committed so far. */
    private int apply(NotificationStream stream, Client store) throws InterruptedException {
        for (Event event : stream.poll(Duration.ofMillis(100))) {
            stored = event.position();
            store.query("UPDATE store SET position = ? RETURNING 1", stored.encode());
            stream.confirm(stored);
            commits++;
        }
        return commits;
    }
}
