package io.walnotify.it.connect;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Lsn;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Connect's own transforms and converters, on real workers. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("TransformsIT")
class TransformsIT {
    private static final String STANDARD = "org.apache.kafka.connect.transforms.";
    private static final String JSON = "org.apache.kafka.connect.json.JsonConverter";
    private static final Map<String, String> ENVELOPE =
            Map.of("value.format", "envelope", "value.converter", JSON, "value.converter.schemas.enable", "false");

    @AutoClose
    private static final Postgres SERVER = Shared.SANDBOX.primary();

    @AutoClose
    private final Database database = Database.installed(SERVER);

    private final Map<String, String> settings = new HashMap<>();

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aChannelThatAFilterDropsStopsNeitherDeliveryNorTheSlot(boolean exactlyOnce) {
        transform("drop", "Filter", "predicate", "noisy");
        topicPredicate("noisy", ".*[.]noise");
        try (Deployment connector =
                exactlyOnce ? Deployment.exactlyOnce(database, settings) : Deployment.atLeastOnce(database, settings)) {
            database.execute("SELECT count(walnotify.notify('noise', n::text)) FROM generate_series(1, 60000) n");
            database.send("orders", "after the noise");
            assertThat(connector.topics().valuesUntil("orders", "after the noise"))
                    .hasSize(1);

            database.send("noise", "more");
            Lsn written = Lsn.parse(database.query("SELECT pg_current_wal_flush_lsn()"));
            Wait.withinLimit().until(() -> {
                database.send("noise", "and more");
                return Lsn.parse(database.slotState("confirmed_flush_lsn")).isAfter(written);
            });
            assertThat(connector.topics().topics()).doesNotContain(database.name() + ".noise");
        }
    }

    @Test
    void transformsForEnvelopesWorkWithThePredicatesThatValidationGives() {
        settings.putAll(ENVELOPE);
        transform("route", "RegexRouter", "regex", "(.*)", "replacement", "$1.v1");
        transform("key", "ValueToKey", "fields", "payload");
        transform("mask", "MaskField$Value", "fields", "pid");
        transform("less", "ReplaceField$Value", "include", "pid,payload");
        transform("more", "InsertField$Value", "static.field", "source", "static.value", "shop");
        transform("cast", "Cast$Value", "spec", "pid:string");
        transform("copy", "HeaderFrom$Value", "fields", "source", "headers", "source", "operation", "copy");
        transform("flat", "Flatten$Value");
        settings.putAll(Map.of("key.converter", JSON, "key.converter.schemas.enable", "false"));
        List.of("key", "mask", "less", "more", "cast", "copy", "flat").forEach(this::pasteRemedy);

        try (Deployment connector = Deployment.exactlyOnce(database, settings)) {
            database.execute("SELECT pg_logical_emit_message(true, 'walnotify', 'junk')");
            database.send("orders", "42");

            var record = connector.topics().await(".orders.v1", 1).get(0);
            assertThat(record.key()).isEqualTo("{\"payload\":\"42\"}");
            assertThat(record.value()).isEqualTo("{\"payload\":\"42\",\"pid\":\"0\",\"source\":\"shop\"}");
            assertThat(Subscription.header(record, "source")).isEqualTo("shop");
            assertThat(connector.topics().await("-rejected.v1", 1).get(0).value())
                    .contains("malformed");
        }
    }

    @Test
    void extractFieldTakesAFieldOutOfTheEnvelope() {
        settings.put("value.format", "envelope");
        transform("field", "ExtractField$Value", "field", "channel");
        pasteRemedy("field");

        try (Deployment connector = Deployment.atLeastOnce(database, settings)) {
            database.send("orders", "42");
            assertThat(connector.topics().await(".orders", 1).get(0).value()).isEqualTo("orders");
        }
    }

    @Test
    void transformsForAnyRecordNeedNoPredicate() {
        settings.putAll(Map.of("value.converter", JSON, "value.converter.schemas.enable", "true"));
        transform("hoist", "HoistField$Value", "field", "text");
        transform("add", "InsertHeader", "header", "app", "value.literal", "shop");
        transform("strip", "DropHeaders", "headers", "walnotify.channel");
        transform("date", "TimestampRouter", "topic.format", "${topic}.${timestamp}", "timestamp.format", "G");

        try (Deployment connector = Deployment.exactlyOnce(database, settings)) {
            database.send("orders", "42");

            var record = connector.topics().await(".orders.AD", 1).get(0);
            assertThat(Subscription.json(record.value()).at("/payload/text").asText())
                    .isEqualTo("42");
            assertThat(record.headers()).extracting(header -> header.key()).containsExactly("walnotify.id", "app");
        }
    }

    @Test
    void aFilterThatWouldDropHeartbeatsIsRefused() {
        transform("only", "Filter", "predicate", "orders", "negate", "true");
        topicPredicate("orders", ".*[.]orders");

        assertThat(refusalOf("only"))
                .contains("drops the connector's heartbeats", "channel.include", database.name() + "-heartbeat");
    }

    private void transform(String alias, String type, String... namesAndValues) {
        settings.merge("transforms", alias, (before, next) -> before + "," + next);
        settings.put("transforms." + alias + ".type", STANDARD + type);
        for (int i = 0; i < namesAndValues.length; i += 2) {
            settings.put("transforms." + alias + "." + namesAndValues[i], namesAndValues[i + 1]);
        }
    }

    private void topicPredicate(String alias, String pattern) {
        settings.put("predicates", alias);
        settings.put("predicates." + alias + ".type", STANDARD + "predicates.TopicNameMatches");
        settings.put("predicates." + alias + ".pattern", pattern);
    }

    private void pasteRemedy(String alias) {
        String refusal = refusalOf(alias);
        Subscription.json("{" + refusal.substring(refusal.indexOf("\"predicates\":")) + "}")
                .properties()
                .forEach(setting ->
                        settings.put(setting.getKey(), setting.getValue().asText()));
    }

    private String refusalOf(String alias) {
        var errors =
                Shared.exactlyOnceWorker().validate(Deployment.config(Deployment.EXACTLY_ONCE, database, settings));
        assertThat(errors).containsOnlyKeys("transforms." + alias + ".predicate");
        return errors.get("transforms." + alias + ".predicate").get(0);
    }
}
