package io.walnotify.connect;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.connect.host.Problem;
import io.walnotify.connect.host.Worker;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingChecksTest {
    @ParameterizedTest
    @CsvSource({
        "payload,  value.converter,  ByteArray",
        "payload,  key.converter,    LongConverter",
        "payload,  header.converter, org.apache.kafka.connect.converters.ByteArrayConverter",
        "envelope, value.converter,  org.apache.kafka.connect.converters.BooleanConverter",
        "envelope, value.converter,  StringConverter"
    })
    void aConverterThatCannotWorkIsAFaultUnderAnyOfItsNames(String format, String setting, String converter) {
        assertThat(SettingChecks.faults(Samples.config("value.format", format, setting, converter)))
                .extracting(Problem::setting)
                .containsExactly(setting);
    }

    @Test
    void whatTheTransformsLeaveDecides() {
        Map<String, String> config = Samples.config("value.converter", "StringConverter", "transforms", "t");
        config.put("transforms.t.type", Transforms.STANDARD + "HoistField$Value");
        config.put("transforms.t.field", "payload");
        assertThat(SettingChecks.faults(config)).extracting(Problem::setting).containsExactly("value.converter");

        config.put("value.format", "envelope");
        config.putAll(Map.of(
                "transforms.t.type",
                Transforms.STANDARD + "ExtractField$Value",
                "transforms.t.predicate",
                "p",
                "predicates.p.type",
                Transforms.STANDARD + "predicates.TopicNameMatches",
                "predicates.p.pattern",
                "walnotify[.].*"));
        assertThat(SettingChecks.faults(config)).isEmpty();

        config.put("transforms.t.type", "com.example.ToBytes");
        config.put("value.converter", "ByteArrayConverter");
        assertThat(SettingChecks.faults(config)).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "table.include.list",
                "column.mask.with.12.chars",
                "snapshot.mode",
                "plugin.name",
                "publication.autocreate.mode",
                "heartbeat.interval.ms",
                "slot.drop.on.stop",
                "database.server.name",
                "decimal.handling.mode",
                "tombstones.on.delete",
                "message.prefix.include.list",
                "driver.password"
            })
    void debeziumsKeyIsRefusedButStopsNoTask(String key) {
        Map<String, String> config = Samples.config(key, "hunter2");

        assertThat(SettingChecks.refusals(config, Worker.Kind.DISTRIBUTED))
                .singleElement()
                .satisfies(problem -> {
                    assertThat(problem.setting()).isEqualTo(key);
                    assertThat(problem.message()).contains("Debezium's").doesNotContain("hunter2");
                });
        assertThat(SettingChecks.refusals(config, Worker.Kind.OTHER)).isEmpty();
        assertThat(SettingWarnings.of(config)).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "database.sslmode",
                "transforms.outbox.table.field.event.key",
                "value.converter.decimal.handling.mode",
                "errors.retry.timeout",
                "transaction.boundary"
            })
    void aKeyOfConnectsOrOfAPluginIsNot(String key) {
        assertThat(IgnoredKeys.in(Map.of(key, "a"))).isEmpty();
    }
}
