package io.walnotify.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.stream.Collectors;
import org.apache.kafka.common.config.ConfigDef;
import org.junit.jupiter.api.Test;

/** Generates docs/settings.md, and fails if the committed page differs. */
class SettingsPageTest {
    private static final String PAGE = """
            <!-- Generated from SettingDefinitions.java by SettingsPageTest. Edit those, not this page. -->
            # Connector settings

            The connector's class is `io.walnotify.connect.WalNotifySourceConnector`. It runs one task.
            [config/](../config) has complete samples, with and without exactly-once.

            | Setting | Type | Default | Meaning |
            |---|---|---|---|
            %s
            URLs have the type `password` because they can hold one. [Commands](commands.md#database-urls) describes
            their form; the connector does not read the `PG*` variables.
            """;

    @Test
    void thePageIsCurrent() throws IOException {
        String page = PAGE.formatted(SettingDefinitions.all().configKeys().values().stream()
                .map(SettingsPageTest::row)
                .collect(Collectors.joining()));
        Files.writeString(Path.of("target/settings.md"), page);

        assertThat(Path.of("../docs/settings.md"))
                .as("docs/settings.md is stale. To regenerate it, run: cp connector/target/settings.md docs/")
                .content(UTF_8)
                .isEqualToNormalizingNewlines(page);
    }

    private static String row(ConfigDef.ConfigKey key) {
        String fallback = key.defaultValue == null ? "none" : "`" + key.defaultValue + "`";
        return "| `%s` | %s | %s | %s |\n"
                .formatted(
                        key.name,
                        key.type.name().toLowerCase(Locale.ROOT),
                        key.hasDefault() ? fallback : "required",
                        key.documentation.replace("|", "\\|"));
    }
}
