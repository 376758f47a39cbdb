package io.walnotify.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import io.walnotify.sandbox.Postgres;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ValidationIT {
    @AutoClose
    private final Database database = Database.installed();

    @Test
    void theSampleIsValid() {
        assertThat(validate(Map.of())).isEmpty();
        assertThat(database.slotState("slot_name")).isNull();
    }

    @Test
    void aBadUrl() {
        assertFault(Map.of("database.url", "mysql://u:" + Postgres.PASSWORD + "@h/d"), "database.url", "malformed");
        assertFault(Map.of("database.url", database.server().url("absent")), "database.url", "does not exist");
        assertFault(Map.of("database.url", unreachable()), "database.url", "Check the host and port");
        assertFault(Map.of("database.primary.url", unreachable()), "database.primary.url", "Check the host and port");
        assertFault(Map.of("replay.wait.for", unreachable()), "replay.wait.for", "Check the host and port");
    }

    @Test
    void aBadLogin() {
        assertFault(Map.of("database.password", "wrong"), "database.password", "password authentication failed");
        assertFault(
                Map.of("database.url", database.server().url(database.name(), "postgres", "wrong")),
                "database.url",
                "password");
    }

    @Test
    void aMissingPrivilege() {
        String role = database.newRole("");
        assertFault(
                Map.of("database.user", role, "database.password", role),
                "database.user",
                "ALTER ROLE \"" + role + "\" REPLICATION");
    }

    @Test
    void aMissingInstall() {
        assertFault(Map.of("database.url", database.server().url("postgres")), "database.url", "walnotify install");
    }

    @Test
    void theWrongWalLevel() {
        try (Postgres replica = Shared.primaryThatCannotDecode()) {
            assertFault(Map.of("database.url", replica.url("postgres")), "database.url", "wal_level = logical");
        }
    }

    @Test
    void aSlotOfAnotherDatabase() {
        try (Database other = Database.installed()) {
            Receiver.durable(other, null).close();
            assertFault(Map.of("slot.name", other.slot().value()), "slot.name", "Choose another name");
        }
    }

    @Test
    void aConverterThatCannotWriteTheRecords() {
        for (String key : List.of("key.converter", "value.converter", "header.converter")) {
            assertFault(Map.of(key, "org.apache.kafka.connect.converters.ByteArrayConverter"), key, "StringConverter");
        }
        assertFault(Map.of("value.format", "envelope"), "value.converter", "JsonConverter");
    }

    @Test
    void anEnvelopeUnderTheWorkersOwnStringConverter() {
        Map<String, String> config =
                Deployment.config(Deployment.EXACTLY_ONCE, database, Map.of("value.format", "envelope"));
        config.remove("value.converter");
        assertThat(Shared.exactlyOnceWorker().validate(config)).containsOnlyKeys("value.converter");
    }

    @Test
    void aLingerThatExposesTheProducersRace() {
        assertFault(Map.of("producer.override.linger.ms", "0"), "producer.override.linger.ms", "900000");
    }

    @Test
    void aKeyOfDebeziumsThatHasNoEffect() {
        assertFault(Map.of("table.include.list", "public.outbox"), "table.include.list", "channel.include");
    }

    private static String unreachable() {
        return "postgresql://u:" + Postgres.PASSWORD + "@127.0.0.1:" + Shared.SANDBOX.freePort() + "/d";
    }

    private void assertFault(Map<String, String> settings, String setting, String phrase) {
        Map<String, List<String>> errors = validate(settings);
        assertThat(errors).containsOnlyKeys(setting);
        assertThat(errors.get(setting))
                .singleElement()
                .asString()
                .contains(phrase)
                .doesNotContain(Postgres.PASSWORD);
    }

    private Map<String, List<String>> validate(Map<String, String> settings) {
        return Shared.exactlyOnceWorker().validate(Deployment.config(Deployment.EXACTLY_ONCE, database, settings));
    }
}
