package io.walnotify.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.DatabaseUrl;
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
        assertThat(ConfigValidator.validate(Map.of()).configValues())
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
        assertThat(SettingDefinitions.all().validate(Samples.config(name, value)))
                .filteredOn(result -> !result.errorMessages().isEmpty())
                .singleElement()
                .satisfies(result -> assertThat(result.name()).isEqualTo(name))
                .asString()
                .doesNotContain("hunter2");
    }

    @Test
    void debeziumsKeysNameTheServerAndItsTls() {
        DatabaseUrl url = new Settings(Map.of(
                        "database.hostname",
                        "db",
                        "database.port",
                        "6543",
                        "database.dbname",
                        "my app&co",
                        "database.user",
                        "ann",
                        "database.sslmode",
                        "verify-full",
                        "database.sslrootcert",
                        "/ca.crt"))
                .database();

        assertThat(url).hasToString("postgresql://db:6543/my%20app%26co");
        assertThat(url.property("sslmode")).hasValue("verify-full");
        assertThat(url.property("sslrootcert")).hasValue("/ca.crt");
    }

    @Test
    void aTlsKeyThatContradictsTheUrlIsRefused() {
        assertThat(ConnectorSettings.error(Samples.config(
                        "database.url", "postgresql://db/app?sslmode=verify-full", "database.sslmode", "disable")))
                .hasValue("database.sslmode differs from sslmode in database.url. Remove one of them.");
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            database.ssl.mode; hunter2;     There is no setting "database.ssl.mode"
            driver.password;   hunter2;     "driver.password" is Debezium's
            slot.drop.on.stop; true;        "slot.drop.on.stop" is Debezium's
            topic.prefixes;    a;           There is no setting "topic.prefixes"
            database.hostname; other;       has no effect, since database.url is set
            channel.include;   orders,jobs; orders|jobs
            channel.exclude;   'a.*, b';    orders|jobs
            """)
    void aSettingThatCannotDoWhatWasMeantIsWarnedOf(String key, String value, String phrase) {
        assertThat(SettingWarnings.of(Samples.config(key, value)))
                .singleElement()
                .asString()
                .contains(phrase)
                .doesNotContain("hunter2");
    }

    @Test
    void connectsOwnKeysAndCommasWithAPurposeAreNot() {
        assertThat(SettingWarnings.of(Samples.config(
                        "topic.creation.groups",
                        "a",
                        "value.converter",
                        "b",
                        "value.converter.schemas.enable",
                        "false",
                        "channel.include",
                        "u\\d{1,3}|[a,b]|x\\,y")))
                .isEmpty();
    }
}
