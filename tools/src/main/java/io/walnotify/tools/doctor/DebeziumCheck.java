package io.walnotify.tools.doctor;

import io.walnotify.DatabaseUrl;
import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.reader.NotifyData;
import io.walnotify.schema.Installation;
import io.walnotify.schema.OwnSession;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/**
 * Looks for Debezium in a database. Its connector reads every logical decoding message unless told otherwise. It then copies walnotify's
 * to a topic, or fails on the first if it has the transform DecodeLogicalDecodingMessageContent. The server cannot show its settings.
 */
public final class DebeziumCheck {
    /** The setting that each of Debezium's connectors needs. */
    private static final String EXCLUSION = "\"message.prefix.exclude.list\": \"" + NotifyData.PREFIX + '"';

    private static final String DANGER =
            "Debezium copies walnotify's notifications to its topic <prefix>.message, or fails on the first one if it "
                    + "has the transform DecodeLogicalDecodingMessageContent.";

    private static final String SLOTS = """
            SELECT 'slot "' || slot_name || '"' FROM pg_replication_slots LEFT JOIN pg_stat_activity ON pid = active_pid
            WHERE database = current_database() AND plugin = 'pgoutput' AND coalesce(application_name, '') !~ '^walnotify'
              AND (application_name ~* 'debezium' OR slot_name ~ 'debezium|dbz' OR %s) ORDER BY 1""";

    /** Nothing shows whose a slot without a reader is. */
    private static final String STOPPED =
            "NOT active AND EXISTS (SELECT FROM pg_publication WHERE pubname <> 'walnotify')";

    /** The slot may be on a standby. */
    private static final String PUBLICATIONS =
            "SELECT 'publication ' || to_json(pubname) FROM pg_publication WHERE pubname ~ 'debezium|dbz' ORDER BY 1";

    private DebeziumCheck() {}

    /** Throws if walnotify has yet to be installed in the database, and anything there may be Debezium's. It changes nothing. */
    public static void requireNoneBeforeFirstInstall(DatabaseUrl url, String option) {
        try (Connection connection = url.connect()) {
            OwnSession.setUp(connection);
            if (Installation.read(connection).version().isPresent()) {
                return;
            }
            List<String> slots = Catalog.column(connection, SLOTS.formatted(STOPPED));
            List<String> signs = slots.isEmpty() ? Catalog.column(connection, PUBLICATIONS) : slots;
            if (!signs.isEmpty()) {
                throw new WalNotifyException(
                        WalNotifyException.Kind.INSTALLATION,
                        "Nothing was installed, since Debezium may be reading %s: it has %s. %s Add %s to the settings of each of its connectors, and then install with %s."
                                .formatted(url, Printable.escape(String.join(", ", signs)), DANGER, EXCLUSION, option));
            }
        } catch (SQLException e) {
            throw url.failure("look for Debezium in", e);
        }
    }

    static void run(Catalog catalog, Findings report) {
        for (String slot : catalog.column(SLOTS.formatted("false"))) {
            report.accept(Finding.warning(
                    "debezium",
                    "The " + slot + " seems to be Debezium's. " + DANGER,
                    Step.manual("Unless that connector has it already, add to its settings: " + EXCLUSION)));
        }
    }
}
