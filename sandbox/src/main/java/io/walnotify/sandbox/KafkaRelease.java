package io.walnotify.sandbox;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;

/** The releases of Kafka that the build fetches. */
public enum KafkaRelease {
    /** The one that walnotify is built with. */
    CURRENT("sandbox"),
    /** The oldest that the plugin supports. Only its worker is fetched. */
    CONNECT_3_9("sandbox/connect-3.9");

    private final String module;

    KafkaRelease(String module) {
        this.module = module;
    }

    String classPath() {
        try {
            return Files.readString(Checkout.built(module + "/target/kafka.classpath"))
                    .strip();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
