package io.walnotify.reader;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the {@code synchronous_standby_names} setting. */
public final class SynchronousStandbyNames {
    private static final Pattern METHOD = Pattern.compile("(?is)\\s*(?:first|any)?\\s*\\d+\\s*\\((.*)\\)\\s*");
    private static final Pattern NAME = Pattern.compile("\"((?:[^\"]|\"\")*+)\"|[^\\s,]+");

    private SynchronousStandbyNames() {}

    /** Whether a replication connection with this application name would be a candidate. */
    public static boolean matches(String setting, String applicationName) {
        Matcher method = METHOD.matcher(setting);
        return NAME.matcher(method.matches() ? method.group(1) : setting)
                .results()
                .map(name ->
                        name.group(1) == null ? name.group() : name.group(1).replace("\"\"", "\""))
                .anyMatch(name -> name.equals("*") || name.equalsIgnoreCase(applicationName));
    }
}
