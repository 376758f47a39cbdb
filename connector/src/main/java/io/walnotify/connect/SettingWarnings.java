package io.walnotify.connect;

import io.walnotify.Printable;
import io.walnotify.connect.host.HostSettings;
import io.walnotify.connect.host.Problem;
import io.walnotify.connect.host.ValueConverter;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;

/** Finds settings that are accepted, but are unlikely to do what was meant. Connect itself ignores a key that it does not know. */
final class SettingWarnings {
    /** The exceptions are Connect's and the embedded engine's keys. Debezium passes those under {@code driver} to pgjdbc. */
    private static final Pattern OWN_PREFIX = Pattern.compile(
            "(?i)(database|driver|slot|replay|log|channel|cloudevents|message|record(?!\\.processing\\.)|topic(?!\\.creation\\.)|value(?!\\.converter))\\..*");

    /** Escapes, classes and repeat counts, in which a comma is not plain text. */
    private static final Pattern SYNTAX = Pattern.compile("\\\\Q.*?\\\\E|\\\\.|\\[(?:\\\\.|[^]])*+]|\\{\\d+,\\d*}");

    private SettingWarnings() {}

    /** No warning repeats the value of an unknown key, which could be a password. */
    static List<String> of(Map<String, String> config) {
        List<String> warnings = new ArrayList<>();
        Set<String> explained = new HashSet<>(SettingDefinitions.all().names());
        for (Problem ignored : IgnoredKeys.in(config)) {
            warnings.add(ignored.message());
            explained.add(ignored.setting());
        }
        for (String key : new TreeSet<>(config.keySet())) {
            if (OWN_PREFIX.matcher(key).matches() && !explained.contains(key)) {
                warnings.add("There is no setting " + Printable.quote(key) + ", so it has no effect."
                        + (key.startsWith("d") ? " A connection parameter goes into " + Settings.URL + "." : ""));
            }
        }
        Settings settings = new Settings(config);
        for (String key : List.of(DebeziumKeys.HOSTNAME, DebeziumKeys.PORT, DebeziumKeys.DBNAME)) {
            if (settings.isSet(key) && settings.isSet(Settings.URL)) {
                warnings.add(key + " has no effect, since " + Settings.URL + " is set.");
            }
        }
        for (String key : List.of(Settings.INCLUDE, Settings.EXCLUDE)) {
            if (SYNTAX.matcher(settings.text(key)).replaceAll("").contains(",")) {
                warnings.add(key + " is " + Printable.quote(settings.text(key))
                        + ". It is one regular expression, in which a comma "
                        + "matches only a comma in a channel's name. Join alternatives with |, as in orders|jobs.");
            }
        }
        ValueConverter converter = ValueConverter.of(HostSettings.of(config));
        if (settings.text(Settings.VALUE_FORMAT).equals("json")
                && converter.writesJsonAlone()
                && !converter.numericDecimals()) {
            warnings.add(
                    "A value with a number that 64 bits cannot hold will be rejected, since the JsonConverter would write that in Base64. Set "
                            + ValueConverter.DECIMALS + " to NUMERIC.");
        }
        return warnings;
    }
}
