package io.walnotify.tools.doctor;

import io.walnotify.WalNotifyException;
import java.util.Optional;
import java.util.stream.Stream;

/** Where a server runs, as far as that changes how it is configured. Each is known by a trace that any role can see. */
enum Platform {
    AURORA(
            "Amazon Aurora",
            "EXISTS (SELECT FROM pg_proc WHERE proname = 'aurora_version') AND to_regrole('rds_superuser') IS NOT NULL"),
    RDS("Amazon RDS", "to_regrole('rds_superuser') IS NOT NULL"),
    AZURE("Azure Database for PostgreSQL", "to_regrole('azure_pg_admin') IS NOT NULL"),
    CLOUD_SQL("Google Cloud SQL", "to_regrole('cloudsqlsuperuser') IS NOT NULL"),
    NEON("Neon", "to_regrole('neon_superuser') IS NOT NULL"),
    CLOUDNATIVEPG("CloudNativePG", "current_setting('cnpg.config_sha256', true) <> ''"),
    PATRONI("Patroni", "EXISTS (SELECT FROM pg_stat_activity WHERE application_name ~ '^Patroni( |$)')");

    final String title;
    private final String trace;

    Platform(String title, String trace) {
        this.title = title;
        this.trace = trace;
    }

    static Optional<Platform> detect(Catalog catalog) {
        return Stream.of(values())
                .filter(platform -> platform.isShownBy(catalog))
                .findFirst();
    }

    private boolean isShownBy(Catalog catalog) {
        try {
            return catalog.isTrue(trace);
        } catch (WalNotifyException refused) {
            return false;
        }
    }

    /** How the platform may drop a connector's slot. The server does not show whether that has been prevented. */
    Optional<Finding> slotRisk() {
        String check = "platform-drops-slots";
        return Optional.ofNullable(
                switch (this) {
                    case PATRONI ->
                        Finding.warning(
                                check,
                                "Patroni drops a slot that it does not know, if the slot is inactive at a restart. That is a gap for a connector.",
                                Step.manual(
                                        "Skip this if patronictl show-config lists ignore_slots for pgoutput and walnotify, and add to that list if it has others."),
                                new Step(
                                        Step.Action.SHELL,
                                        false,
                                        "patronictl edit-config --force --set 'ignore_slots=[{type: logical, plugin: pgoutput}, {type: logical, plugin: walnotify}]'"));
                    case AZURE ->
                        Finding.warning(
                                check,
                                "Azure drops an inactive slot when storage runs low. That is a gap for a connector.",
                                Step.manual("Alert on a stopped connector, and keep storage free."));
                    case NEON ->
                        Finding.warning(
                                check,
                                "Neon may drop a slot that has been inactive for about 40 hours. That is a gap for a connector.",
                                Step.manual("Alert on a stopped connector."));
                    default -> null;
                });
    }
}
