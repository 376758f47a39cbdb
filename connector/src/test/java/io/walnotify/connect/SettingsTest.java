package io.walnotify.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.config.ConfigValue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
    @Test
    void onlyTheUrlIsRequired() {
        assertThat(Settings.definition().validate(Map.of()))
                .filteredOn(value -> !value.errorMessages().isEmpty())
                .map(ConfigValue::name)
                .containsExactly("database.url");
    }

    @Test
    void theLoginOverridesTheUrlsAndIsLentToThePrimary() {
        Settings settings = Samples.settings(
                "database.user", "bob", "database.password", "other", "database.primary.url", "postgresql://primary");

        assertThat(List.of(settings.database(), settings.primary())).allSatisfy(url -> {
            assertThat(url.user()).isEqualTo("bob");
            assertThat(url.property("password")).hasValue("other");
            assertThat(url.database()).isEqualTo("app");
        });
    }

    @Test
    void anEmptySettingIsUnset() {
        Settings settings = Samples.settings("database.user", "", "database.primary.url", "", "channel.include", "");

        assertThat(settings.database().user()).isEqualTo("ann");
        assertThat(settings.primary()).isNull();
        assertThat(settings.channels()).accepts("anything");
    }

    @Test
    void filtersMatchWholeNamesAndExclusionWins() {
        assertThat(Samples.settings("channel.include", "order.*", "channel.exclude", ".*_test")
                        .channels())
                .accepts("orders", "order\n", "orders_test2")
                .rejects("my_orders", "orders_test");
    }

    @Test
    void aListOfStandbysMayHoldUrlsWithSeveralHosts() {
        assertThat(Samples.settings("replay.wait.for", "postgresql://a,b:5433, jdbc:postgresql://c/other").stream(null))
                .extracting("waitFor")
                .hasToString("[postgresql://a:5432/app, postgresql://b:5433/app, postgresql://c:5432/other]");
    }

    @ParameterizedTest
    @CsvSource({
        "database.url, mysql://ann:hunter2@db/app",
        "database.primary.url, postgresql://ann:hunter2@db:0/app",
        "replay.wait.for, 'postgresql://a/app, postgresql://ann:hunter2@b:x/app'",
        "slot.name, Upper",
        "channel.include, (",
        "channel.exclude, [",
        "topic.prefix, a b",
        "topic.prefix, ''",
        "topic.routes, users",
        "topic.max.count, 0",
        "value.format, avro",
        "record.max.bytes, 16383"
    })
    void aBadValueIsReportedAgainstItsSettingWithoutAPassword(String name, String value) {
        assertThatThrownBy(() -> Samples.settings(name, value))
                .isInstanceOf(ConfigException.class)
                .hasMessageContaining(name)
                .hasMessageNotContaining("hunter2");
        assertThat(Settings.definition().validate(Samples.config(name, value)))
                .filteredOn(result -> !result.errorMessages().isEmpty())
                .singleElement()
                .satisfies(result -> assertThat(result.name()).isEqualTo(name))
                .asString()
                .doesNotContain("hunter2");
    }
}
