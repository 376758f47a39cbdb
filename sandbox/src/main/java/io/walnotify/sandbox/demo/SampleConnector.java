package io.walnotify.sandbox.demo;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;

/** The connector in {@code config/connector.json}, and the topics that it writes to. */
record SampleConnector(String name, Map<String, String> config) {
    static SampleConnector read() {
        try {
            return new ObjectMapper()
                    .readValue(Checkout.root().resolve("config/connector.json").toFile(), SampleConnector.class);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    Map<String, String> configFor(String databaseUrl) {
        var pointed = new HashMap<>(config);
        pointed.put("database.url", databaseUrl);
        pointed.put("database.password", Postgres.PASSWORD);
        return pointed;
    }

    /** Right for the plain channel names that the demo uses. */
    String topicOf(String channel) {
        return prefix() + "." + channel;
    }

    String heartbeatTopic() {
        return prefix() + "-heartbeat";
    }

    String prefix() {
        return config.getOrDefault("topic.prefix", "walnotify");
    }
}
