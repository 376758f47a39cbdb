package io.walnotify.it.module;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.events.PublishIT;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;

/** The module's {@code walnotify.publish()} passes the tests of the one that needs no library. */
@Tag("clients")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock(CaptureServer.LOCK)
class PublishInCIT extends PublishIT {
    @Override
    protected Database newDatabase(String encoding) {
        return Database.empty(CaptureServer.PRIMARY, encoding).install().capture("wal");
    }

    @Test
    void itIsACFunctionThatKeepsItsOrderToCapturedNotifications() {
        try (Database database = newDatabase("UTF8");
                Receiver receiver = Receiver.of(database)) {
            database.execute(
                    "BEGIN",
                    "NOTIFY c, '1'",
                    "SELECT walnotify.publish('c', '2')",
                    "NOTIFY c, '3'",
                    "CALL walnotify.publish_event('c', '4', 7)",
                    "COMMIT");

            assertThat(receiver.payloads(database)).containsExactly("1", "2", "3", "4");
            assertThat(
                            database.query(
                                    "SELECT prosrc FROM pg_proc WHERE oid = 'walnotify.publish(text, jsonb, text, anycompatible, int)'::regprocedure"))
                    .isEqualTo("walnotify_publish");
        }
    }
}
