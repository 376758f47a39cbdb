package io.walnotify.connect;

import static java.util.Objects.requireNonNull;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.connect.host.Worker;
import io.walnotify.replay.NotificationStream;
import io.walnotify.replay.StreamOptions;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.apache.kafka.common.config.Config;
import org.apache.kafka.common.config.ConfigValue;

/** Tries a configuration against its servers, and reports each fault against the setting to change. */
final class ConfigValidator {
    private ConfigValidator() {}

    static Config validate(Map<String, String> config) {
        Map<String, ConfigValue> results = SettingDefinitions.all().validateAll(config);
        if (results.values().stream().allMatch(result -> result.errorMessages().isEmpty())) {
            checkServers(
                    new Settings(config),
                    (name, error) -> requireNonNull(results.get(name)).addErrorMessage(error.getMessage()));
            SettingChecks.refusals(config, Worker.ofThisProcess().kind())
                    .forEach(problem -> results.computeIfAbsent(problem.setting(), ConfigValue::new)
                            .addErrorMessage(problem.message()));
        }
        return new Config(new ArrayList<>(results.values()));
    }

    /** Each step adds one setting to those that have passed, so a failure is that setting's. */
    private static void checkServers(Settings settings, BiConsumer<String, WalNotifyException> report) {
        String step = Settings.URL;
        try {
            StreamOptions options = settings.stream(null);
            DatabaseUrl primary = settings.primary();
            requireReachable(settings.database());
            if (primary != null) {
                step = Settings.PRIMARY_URL;
                requireReachable(primary);
            }
            step = Settings.URL;
            NotificationStream.check(options.waitingFor(List.of()));
            if (settings.isSet(Settings.WAIT_FOR)) {
                step = Settings.WAIT_FOR;
                NotificationStream.check(options);
            }
        } catch (WalNotifyException e) {
            report.accept(step.equals(Settings.URL) ? settingToChange(e, settings) : step, e);
        }
    }

    private static String settingToChange(WalNotifyException error, Settings settings) {
        return switch (error.kind()) {
            case PASSWORD ->
                settings.isSet(Settings.PASSWORD)
                                || settings.database().property("password").isEmpty()
                        ? Settings.PASSWORD
                        : Settings.URL;
            case LOGIN, PRIVILEGE -> settings.isSet(Settings.USER) ? Settings.USER : Settings.URL;
            case SLOT -> Settings.SLOT;
            default -> Settings.URL;
        };
    }

    private static void requireReachable(DatabaseUrl url) {
        try {
            url.connect().close();
        } catch (SQLException e) {
            throw url.failure("connect to", e);
        }
    }
}
