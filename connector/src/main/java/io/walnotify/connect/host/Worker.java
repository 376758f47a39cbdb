package io.walnotify.connect.host;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;

/**
 * The Connect worker whose JVM this is. Connect hands a plugin none of the worker's settings, but a stock worker's command line
 * names its main class and then its properties file.
 *
 * @param settings as they stand in that file, or empty if it cannot be read
 */
public record Worker(Kind kind, Map<String, String> settings) {
    /** Which of Kafka's programs it is. */
    public enum Kind {
        DISTRIBUTED,
        STANDALONE,
        /** Any other program, such as {@code walnotify run} or one that embeds Connect. */
        OTHER
    }

    public static Worker ofThisProcess() {
        return startedBy(System.getProperty("sun.java.command", ""));
    }

    static Worker startedBy(String command) {
        List<String> words = List.of(command.split(" ", -1));
        Kind kind = switch (words.get(0)) {
            case "org.apache.kafka.connect.cli.ConnectDistributed" -> Kind.DISTRIBUTED;
            case "org.apache.kafka.connect.cli.ConnectStandalone" -> Kind.STANDALONE;
            default -> Kind.OTHER;
        };
        // The JVM joins the arguments with spaces, which the file's path may have too.
        for (int end = 2; kind != Kind.OTHER && end <= words.size(); end++) {
            Path file = Path.of(String.join(" ", words.subList(1, end)));
            if (Files.isRegularFile(file)) {
                return new Worker(kind, read(file));
            }
        }
        return new Worker(kind, Map.of());
    }

    private static Map<String, String> read(Path file) {
        Properties properties = new Properties();
        try (InputStream in = Files.newInputStream(file)) {
            properties.load(in);
        } catch (IOException | IllegalArgumentException e) {
            return Map.of();
        }
        Map<String, String> settings = new HashMap<>();
        properties.forEach((key, value) -> settings.put(key.toString(), value.toString()));
        return settings;
    }

    /** Without the settings, which may hold a password. */
    @Override
    public String toString() {
        return kind + " worker";
    }
}
