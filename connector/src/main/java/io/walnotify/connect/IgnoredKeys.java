package io.walnotify.connect;

import io.walnotify.Printable;
import io.walnotify.connect.host.Problem;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/** Finds the keys of Debezium's PostgreSQL connector that have no effect on this one. No message repeats a value. */
final class IgnoredKeys {
    private record Family(Pattern keys, String advice) {
        Family(String keys, String advice) {
            this(Pattern.compile(keys), advice);
        }
    }

    private static final List<Family> FAMILIES = List.of(
            new Family(
                    "(table|schema|column)\\..+|skipped\\.operations|skip\\.messages\\..+",
                    "This connector publishes notifications and reads no tables. " + Settings.INCLUDE + " and "
                            + Settings.EXCLUDE + " choose among channels."),
            new Family(
                    "message\\.prefix\\..+",
                    Settings.MESSAGE_PREFIXES + " lists the prefixes that this connector publishes besides its own."),
            new Family(
                    "(incremental\\.)?snapshot\\..+|signal\\..+|read\\.only",
                    "This connector takes no snapshots. It publishes what is notified after its slot was made."),
            new Family(
                    "publication\\..+|plugin\\.name|replica\\.identity\\..+|publish\\.via\\..+",
                    "`walnotify install` makes the publication, and the connector chooses the plugin."),
            new Family(
                    "heartbeat\\..+|topic\\.heartbeat\\..+|status\\.update\\..+|(flush\\.lsn|lsn\\.flush|xmin\\.fetch|offset\\.mismatch)\\..+",
                    "This connector writes heartbeats and advances its slot by itself."),
            new Family(
                    "slot\\.(drop\\.on\\.stop|stream\\.params|max\\.retries|retry\\.delay\\.ms|failover|seek\\..+)"
                            + "|retriable\\.restart\\..+",
                    "This connector keeps its slot, and retries for as long as it takes."),
            new Family(
                    "database\\.server\\.name|topic\\.(naming\\.strategy|delimiter|cache\\.size|transaction)",
                    Settings.TOPIC_PREFIX + ", " + Settings.TOPIC_TEMPLATE + " and " + Settings.TOPIC_ROUTES
                            + " name the topics."),
            new Family(
                    "driver\\..+|database\\.(initial\\.statements|query\\.timeout\\.ms)",
                    "A connection parameter goes into " + Settings.URL + "."),
            new Family(
                    "max\\.(batch|queue)\\.size.*|poll\\.interval\\.ms|query\\.fetch\\.size",
                    "This connector sizes its batches by itself, and does not poll."),
            new Family(
                    ".+\\.(handling|precision|adjustment)\\.mode|tombstones\\.on\\.delete|message\\.key\\.columns|converters"
                            + "|provide\\.transaction\\.metadata|transaction\\.metadata\\..+|include\\.(unknown|schema)\\..+"
                            + "|(datatype\\.propagate|unavailable\\.value|money\\.fraction|extended\\.headers|sourceinfo|post\\.processors"
                            + "|notification|custom\\.metric|openlineage|guardrail)(\\..+)?",
                    "This connector's records are notifications, and not changes of rows."));

    /** A plugin's own keys may have any name. */
    private static final Pattern PLUGINS =
            Pattern.compile("(transforms|predicates|host|\\w+\\.(converter|override)|topic\\.creation)\\..+");

    private IgnoredKeys() {}

    static List<Problem> in(Map<String, String> config) {
        Set<String> known = SettingDefinitions.all().names();
        return config.keySet().stream()
                .filter(key -> !known.contains(key) && !PLUGINS.matcher(key).matches())
                .sorted()
                .flatMap(key -> problem(key).stream())
                .toList();
    }

    private static Optional<Problem> problem(String key) {
        return FAMILIES.stream()
                .filter(family -> family.keys().matcher(key).matches())
                .findFirst()
                .map(family -> new Problem(
                        key,
                        Printable.quote(key) + " is Debezium's, and has no effect here. " + family.advice()
                                + " Remove the setting."));
    }
}
