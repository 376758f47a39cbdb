package io.walnotify.connect.host;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.AdminClientConfig;

/**
 * The settings with which the host converts and sends this connector's records, as far as they can be known. They come from the
 * connector's configuration and the {@link Worker}'s file, or from a host that passes them under {@link #PREFIX}.
 */
public final class HostSettings {
    /** A host other than a Connect worker puts this before the keys that a connector's configuration would have on a worker. */
    public static final String PREFIX = "host.";

    public static final String PRODUCER_OVERRIDE = "producer.override.";

    private static final String BROKERS = "bootstrap.servers";

    private final Worker worker;
    private final Map<String, String> connector = new HashMap<>();
    private final Map<String, String> producer = new HashMap<>();

    public HostSettings(Map<String, String> config, Worker worker) {
        this.worker = worker;
        connector.putAll(under("", config));
        // On a worker, such keys would get round its policy for overrides.
        if (worker.kind() == Worker.Kind.OTHER) {
            connector.putAll(under(PREFIX, config));
        }
        Optional.ofNullable(worker.settings().get(BROKERS)).ifPresent(brokers -> producer.put(BROKERS, brokers));
        producer.putAll(under("producer.", worker.settings()));
        producer.putAll(under(PRODUCER_OVERRIDE, connector));
    }

    public static HostSettings of(Map<String, String> config) {
        return new HostSettings(config, Worker.ofThisProcess());
    }

    public Worker worker() {
        return worker;
    }

    /** The connector's configuration, with Connect's own keys such as {@code transforms}. */
    public Map<String, String> connector() {
        return connector;
    }

    /** A setting of the connector's, or else the worker's of the same name. Empty if neither has it. */
    public String inherited(String key) {
        return connector
                .getOrDefault(key, worker.settings().getOrDefault(key, ""))
                .strip();
    }

    /** The topics in which the host keeps offsets, settings and status. */
    public Set<String> ownTopics() {
        return Stream.of("offset", "offsets", "config", "status")
                .map(store -> store + ".storage.topic")
                .flatMap(key -> Stream.of(
                        connector.getOrDefault(key, ""), worker.settings().getOrDefault(key, "")))
                .map(String::strip)
                .collect(Collectors.toUnmodifiableSet());
    }

    public boolean requiresExactlyOnce() {
        return connector.getOrDefault("exactly.once.support", "").strip().equalsIgnoreCase("required");
    }

    /** The connector's {@code topic.creation.*} settings, or none if the worker ignores them. */
    public Map<String, String> topicCreation() {
        String enabled = worker.settings().getOrDefault("topic.creation.enable", "");
        return enabled.strip().equalsIgnoreCase("false") ? Map.of() : connector;
    }

    public Optional<String> producerText(String key) {
        return Optional.ofNullable(producer.get(key)).map(String::strip);
    }

    /** A number among the producer's settings. Empty if it is unreadable, or is not set here while the worker's settings are unknown. */
    public OptionalLong producerNumber(String key, long kafkasDefault) {
        Optional<String> text = producerText(key);
        if (text.isEmpty()) {
            boolean complete = !worker.settings().isEmpty() || connector.containsKey(PREFIX + "value.converter");
            return complete ? OptionalLong.of(kafkasDefault) : OptionalLong.empty();
        }
        return text.get().matches("\\d{1,18}") ? OptionalLong.of(Long.parseLong(text.get())) : OptionalLong.empty();
    }

    /** For a client with the producer's brokers and login. Empty if the brokers are unknown. */
    public Optional<Map<String, Object>> admin() {
        if (!producer.containsKey(BROKERS)) {
            return Optional.empty();
        }
        Map<String, Object> admin = new HashMap<>(producer);
        admin.keySet()
                .removeIf(key -> !AdminClientConfig.configNames().contains(key)
                        && !key.startsWith("sasl.")
                        && !key.startsWith("ssl."));
        admin.keySet().removeIf(key -> key.equals("client.id") || key.equals("metric.reporters"));
        // The client resolves the references in the worker's file with the worker's providers.
        if (admin.values().stream().anyMatch(value -> value.toString().contains("${"))) {
            under("config.providers", worker.settings())
                    .forEach((rest, value) -> admin.put("config.providers" + rest, value));
        }
        return Optional.of(admin);
    }

    private static Map<String, String> under(String prefix, Map<String, String> settings) {
        Map<String, String> found = new HashMap<>();
        settings.forEach((key, value) -> {
            if (key.startsWith(prefix) && value != null) {
                found.put(key.substring(prefix.length()), value);
            }
        });
        return found;
    }
}
