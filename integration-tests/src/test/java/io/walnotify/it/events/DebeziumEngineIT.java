package io.walnotify.it.events;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Checkout;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The connector in Debezium's embedded engine, with the settings of docs/run.md. */
class DebeziumEngineIT {
    @AutoClose
    private final Database database = Database.installed();

    private final List<ChangeEvent<String, String>> received = new CopyOnWriteArrayList<>();

    @TempDir
    private Path folder;

    @Test
    void itDeliversAdvancesTheSlotAndGoesOnAfterARestart() throws Exception {
        whileRunning(() -> {
            database.execute("CALL walnotify.publish_event('orders', '{\"id\": 1}'::jsonb, 1)");
            String written = database.query("SELECT pg_current_wal_lsn()");
            Wait.withinLimit()
                    .until(() -> database.slotState("confirmed_flush_lsn >= '" + written + "'")
                            .equals("t"));
        });
        database.execute("CALL walnotify.publish_event('orders', NULL, 1)");
        whileRunning(() -> Wait.withinLimit().until(() -> orders().size() >= 2));

        assertThat(orders())
                .extracting(ChangeEvent::key, ChangeEvent::value)
                .containsExactly(tuple("\"1\"", "{\"id\":1}"), tuple("\"1\"", null));
    }

    private List<ChangeEvent<String, String>> orders() {
        return received.stream()
                .filter(event -> event.destination().equals("walnotify.orders"))
                .toList();
    }

    private void whileRunning(Runnable action) throws Exception {
        Matcher block = Pattern.compile("(?s)```properties\n(.*?)```")
                .matcher(Files.readString(Checkout.root().resolve("docs/run.md")));
        Properties properties = new Properties();
        properties.load(
                new StringReader(block.results().findFirst().orElseThrow().group(1)));
        properties.putAll(Map.of(
                "database.url",
                database.uri(),
                "slot.name",
                database.slot().value(),
                "offset.storage.file.filename",
                folder.resolve("offsets").toString()));
        int before = received.size();
        Thread thread;
        try (DebeziumEngine<ChangeEvent<String, String>> engine = DebeziumEngine.create(Json.class)
                .using(properties)
                .notifying(event -> received.add(event))
                .build()) {
            thread = new Thread(engine);
            thread.start();
            Wait.withinLimit().until(() -> received.size() > before);
            action.run();
        }
        thread.join();
        database.awaitSlotFree();
    }
}
