package io.walnotify.sandbox;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;

/** The source tree named by the system property {@code walnotify.checkout}, and what the build has left in it. */
public final class Checkout {
    private Checkout() {}

    public static Path root() {
        String root = System.getProperty("walnotify.checkout");
        if (root == null) {
            throw new SandboxException(
                    "The sandbox runs from a checkout. Set the system property walnotify.checkout to its root.");
        }
        return Path.of(root).toAbsolutePath().normalize();
    }

    public static Path launcher() {
        return root().resolve("bin/walnotify");
    }

    public static Path connectorZip() {
        return built("connector/target/walnotify-connector-" + version() + ".zip");
    }

    public static Path archive() {
        return built("cli/target/walnotify-" + version() + ".tar.gz");
    }

    static Path built(String file) {
        Path path = root().resolve(file);
        if (!Files.exists(path)) {
            throw new SandboxException(path + " is missing. Build it with: mvn package -DskipTests");
        }
        return path;
    }

    private static String version() {
        try (var reader = Files.newBufferedReader(built("connector/target/maven-archiver/pom.properties"))) {
            var coordinates = new Properties();
            coordinates.load(reader);
            return coordinates.getProperty("version", "");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
