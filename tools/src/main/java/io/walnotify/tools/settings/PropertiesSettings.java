package io.walnotify.tools.settings;

import java.io.IOException;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A Java properties file, less the forms that {@link Properties} would read as something that nobody meant. It takes
 * the pattern {@code user_\d+} for {@code user_d+}, for one, which silently matches no channel.
 */
final class PropertiesSettings {
    private static final Pattern ENTRY = Pattern.compile("([\\w.-]+)\\h*[=:](.*)", Pattern.DOTALL);
    private static final Pattern ESCAPE = Pattern.compile("\\\\(?:([\\\\tnrf=:#! \"']|u\\p{XDigit}{4})|.)");
    private static final Pattern COMMENT = Pattern.compile("\\h#");
    private static final Pattern QUOTED = Pattern.compile("[\"'“‘].*[\"'”’]", Pattern.DOTALL);

    private PropertiesSettings() {}

    static Map<String, String> parse(String text) {
        Map<String, String> settings = new TreeMap<>();
        List<String> lines = text.lines().map(SettingsFile::strip).toList();
        for (int next = 0; next < lines.size(); ) {
            String line = lines.get(next++);
            int number = next;
            if (line.isEmpty() || line.startsWith("#") || line.startsWith("!")) {
                continue;
            }
            while (isContinued(line)) {
                line = line.substring(0, line.length() - 1) + (next < lines.size() ? lines.get(next++) : "");
            }
            Matcher entry = ENTRY.matcher(line);
            require(entry.matches(), number, "This is not of the form key=value.");
            String key = entry.group(1);
            require(
                    settings.put(key, value(entry.group(2), number)) == null,
                    number,
                    key + " is set a second time. Keep one.");
        }
        return settings;
    }

    private static boolean isContinued(String line) {
        return line.replace("\\\\", "").endsWith("\\");
    }

    private static String value(String written, int line) {
        require(
                ESCAPE.matcher(written).results().allMatch(escape -> escape.group(1) != null),
                line,
                "A lone backslash would be dropped. Write it twice.");
        require(
                !COMMENT.matcher(written).find(),
                line,
                "A comment needs a line of its own. If the # is part of the value, write \\#.");
        require(
                !QUOTED.matcher(SettingsFile.strip(written)).matches(),
                line,
                "The quotes would be part of the value. Remove them, or write the first as \\\" if they are.");
        Properties one = new Properties();
        try {
            one.load(new StringReader("value=" + written));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return SettingsFile.strip(one.getProperty("value", ""));
    }

    private static void require(boolean condition, int line, String otherwise) {
        if (!condition) {
            throw new IllegalArgumentException("Line " + line + ": " + otherwise);
        }
    }
}
