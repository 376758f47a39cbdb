package io.walnotify.bench;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.walnotify.bench.load.Stamp;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** A source connector and its settings. All get the producer settings and the topic creation of walnotify's samples. */
enum Source {
    WALNOTIFY("walnotify"),
    DEBEZIUM("tuned Debezium"),
    DEBEZIUM_DEFAULTS("Debezium's defaults"),
    /** Tuned Debezium, on the table {@code outbox} and with its router. */
    OUTBOX("an outbox");

    private static final String JSON = "org.apache.kafka.connect.json.JsonConverter";
    private static final String TEXT = "org.apache.kafka.connect.storage.StringConverter";
    private static final String CONTENT = "\"content\":\"";

    final String label;

    Source(String label) {
        this.label = label;
    }

    /** {@code name} is that of the slot and of the topics' prefix. */
    Map<String, String> config(Postgres server, String name, boolean exactlyOnce) throws IOException {
        ObjectMapper json = new ObjectMapper();
        Path sample =
                Checkout.root().resolve(exactlyOnce ? "config/connector.json" : "config/connector-at-least-once.json");
        Map<String, String> config = json.convertValue(
                json.readTree(sample.toFile()).get("config"), new TypeReference<HashMap<String, String>>() {});
        config.putAll(Map.of("database.url", server.url(Stage.DATABASE), "slot.name", name, "topic.prefix", name));
        config.remove("database.password");
        if (this == WALNOTIFY) {
            config.put("slot.adopt", "true");
            return config;
        }
        config.keySet().removeAll(Set.of("database.url", "transaction.boundary"));
        config.putAll(Map.of(
                "connector.class", "io.debezium.connector.postgresql.PostgresConnector",
                "database.hostname", "127.0.0.1",
                "database.port", Integer.toString(server.port()),
                "database.user", "postgres",
                "database.password", Postgres.PASSWORD,
                "database.dbname", Stage.DATABASE,
                "plugin.name", "pgoutput",
                "publication.name", "walnotify",
                "publication.autocreate.mode", "disabled",
                "snapshot.mode", "no_data"));
        config.putAll(Map.of("key.converter", JSON, "value.converter", JSON, "producer.override.linger.ms", "0"));
        if (this != DEBEZIUM_DEFAULTS) {
            config.putAll(Map.of(
                    "poll.interval.ms", "1",
                    "max.batch.size", "8192",
                    "max.queue.size", "32768",
                    "key.converter.schemas.enable", "false",
                    "value.converter.schemas.enable", "false",
                    "extended.headers.enabled", "false"));
        }
        if (this == OUTBOX) {
            config.putAll(Map.of(
                    "publication.name", "outbox",
                    "key.converter", TEXT,
                    "value.converter", TEXT,
                    "transforms", "outbox",
                    "transforms.outbox.type", "io.debezium.transforms.outbox.EventRouter",
                    "transforms.outbox.table.fields.additional.placement", "type:header",
                    "transforms.outbox.route.topic.replacement", name + ".${routedByValue}"));
        }
        return config;
    }

    String topic(String prefix) {
        return prefix + (hasPayloadAlone() ? ".c" : ".message");
    }

    /** The {@link Stamp} in a record's value. Debezium has the whole notify-data record, in Base64. */
    byte[] stamp(String value) {
        if (hasPayloadAlone()) {
            return value.getBytes(US_ASCII);
        }
        int start = value.lastIndexOf(CONTENT) + CONTENT.length();
        byte[] record = Base64.getDecoder().decode(value.substring(start, value.indexOf('"', start)));
        return Arrays.copyOfRange(record, record.length - 1 - Stamp.LENGTH, record.length - 1);
    }

    private boolean hasPayloadAlone() {
        return this == WALNOTIFY || this == OUTBOX;
    }
}
