package io.walnotify.sandbox;

import static java.util.Objects.requireNonNull;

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
    private final KafkaRelease release;

    KafkaJvm(Workspace workspace, String name, KafkaRelease release) {
        this.release = release;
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
                // Kafka 3 logs through Log4j 1.
                "-Dlog4j.configuration="
                        + Checkout.root()
                                .resolve("sandbox/connect-3.9/log4j.properties")
                                .toUri(),
                "-cp",
                release.classPath()));
        command.addAll(workspace.tuning().jvmOptions());
        command.addAll(options);
        command.add(mainClass);
        command.addAll(List.of(arguments));
        return command;
    }
}
