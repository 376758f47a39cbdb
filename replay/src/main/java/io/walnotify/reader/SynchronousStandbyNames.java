package io.walnotify.reader;

import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads the {@code synchronous_standby_names} setting. */
public final class SynchronousStandbyNames {
    private static final Pattern METHOD = Pattern.compile("(?is)\\s*(?:first|any)?\\s*\\d+\\s*\\((.*)\\)\\s*");
    private static final Pattern NAME = Pattern.compile("\"((?:[^\"]|\"\")*+)\"|[^\\s,]+");

    private SynchronousStandbyNames() {}

    /** Whether a replication connection with this application name would be a candidate. */
    public static boolean matches(String setting, String applicationName) {
        return names(setting).anyMatch(name -> name.equals("*") || name.equalsIgnoreCase(applicationName));
    }

    /** The setting without a reader, and with these standbys in place of {@code *}. Empty if that leaves no name. */
    public static Optional<String> without(String setting, String reader, List<String> standbys) {
        String list = names(setting)
                .flatMap(name -> name.equals("*") ? standbys.stream() : Stream.of(name))
                .filter(name -> !name.isEmpty() && !name.equals("*") && !name.equalsIgnoreCase(reader))
                .distinct()
                .map(name -> '"' + name.replace("\"", "\"\"") + '"')
                .collect(Collectors.joining(", "));
        Matcher method = METHOD.matcher(setting);
        return list.isEmpty()
                ? Optional.empty()
                : Optional.of(method.matches() ? setting.substring(0, method.start(1)) + list + ")" : list);
    }

    private static Stream<String> names(String setting) {
        Matcher method = METHOD.matcher(setting);
        return NAME.matcher(method.matches() ? method.group(1) : setting)
                .results()
                .map(name ->
                        name.group(1) == null ? name.group() : name.group(1).replace("\"\"", "\""));
    }
}
