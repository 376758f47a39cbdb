package io.walnotify.sandbox;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;

/** Command lines for Kafka's own programs: only Kafka's jars on the class path, and all files in one folder. */
final class KafkaJvm {
    private final Workspace workspace;
    private final Path folder;
    private final Path logging;

    KafkaJvm(Workspace workspace, String name) {
        this.workspace = workspace;
        folder = workspace.newFolder(name);
        logging = folder.resolve("log4j2.properties");
        workspace.whileOpen(() -> {
            try (var resource = requireNonNull(KafkaJvm.class.getResourceAsStream("log4j2.properties"))) {
                return Files.copy(resource, logging);
            }
        });
    }

    Path folder() {
        return folder;
    }

    /** Writes a properties file and returns its path. */
    String settingsFile(Map<String, String> settings) {
        var properties = new Properties();
        properties.putAll(settings);
        return workspace.whileOpen(() -> {
            Path file = folder.resolve("settings.properties");
            try (var out = Files.newOutputStream(file)) {
                properties.store(out, null);
            }
            return file.toString();
        });
    }

    /** The given options come last, so that they win. */
    List<String> command(List<String> options, String mainClass, String... arguments) {
        var command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx512m",
                // These two keep a killed JVM from leaving files outside the sandbox.
                "-XX:-UsePerfData",
                "-Djava.io.tmpdir=" + folder,
                "-Dlog4j2.configurationFile=" + logging.toUri(),
                "-cp",
                classPath()));
        command.addAll(options);
        command.add(mainClass);
        command.addAll(List.of(arguments));
        return command;
    }

    private static String classPath() {
        try {
            return Files.readString(Checkout.built("sandbox/target/kafka.classpath"))
                    .strip();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
