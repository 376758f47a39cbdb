package io.walnotify.it.packages;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.walnotify.it.fixture.Shared;
import io.walnotify.sandbox.Checkout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.yaml.snakeyaml.Yaml;

/** docker-compose.yml and config/, with each address and path of a container changed to one in the sandbox. */
final class ComposeFile {
    private static final Pattern VARIABLE = Pattern.compile("\\$\\{\\w+:-(\\w+)}");

    private final Map<String, String> local = new HashMap<>();
    private final JsonNode services;

    ComposeFile(Path folder) throws IOException {
        for (String server : List.of("primary:5432", "standby:5432")) {
            local.put(server, "127.0.0.1:" + Shared.SANDBOX.freePort());
        }
        for (String port : List.of("19092", "9092", "9093", "8083", "6432", "9187")) {
            local.put(port, Integer.toString(Shared.SANDBOX.freePort()));
        }
        for (String path : List.of("/config/", "/opt/plugins", "/var/lib/kafka/data")) {
            local.put(path, folder + path);
        }
        local.putAll(Map.of("0.0.0.0", "127.0.0.1", "kafka:", "127.0.0.1:", "connect:", "127.0.0.1:"));

        try (Stream<Path> files = Files.walk(Checkout.root().resolve("config"))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                Path copy = folder.resolve(Checkout.root().relativize(file));
                Files.createDirectories(copy.getParent());
                Files.writeString(copy, localize(Files.readString(file)));
            }
        }
        services = new ObjectMapper()
                .<JsonNode>valueToTree(
                        new Yaml().load(Files.readString(Checkout.root().resolve("docker-compose.yml"))))
                .get("services");
    }

    JsonNode services() {
        return services;
    }

    List<String> command(String service) {
        return Stream.concat(words(service, "/entrypoint"), words(service, "/command"))
                .toList();
    }

    List<String> healthCheck(String service) {
        return words(service, "/healthcheck/test").skip(1).toList();
    }

    Map<String, String> environment(String service) {
        Map<String, String> environment = new HashMap<>();
        services.get(service)
                .path("environment")
                .properties()
                .forEach(variable -> environment.put(
                        variable.getKey(),
                        localize(VARIABLE.matcher(variable.getValue().asText()).replaceAll("$1"))));
        return environment;
    }

    /** The file that a service mounts at a place where its image looks. */
    String mountedAt(String service, String place) {
        String mount = services.get(service)
                .get("volumes")
                .valueStream()
                .map(JsonNode::asText)
                .filter(volume -> volume.contains(":" + place))
                .findFirst()
                .orElseThrow();
        return localize(mount.substring(".".length(), mount.indexOf(':')));
    }

    String localize(String text) {
        // Not inside a longer number, such as 9092 in 19092, or 0.0.0.0 in 10.0.0.0.
        String any = local.keySet().stream().map(Pattern::quote).collect(Collectors.joining("|", "(?<!\\d)(", ")"));
        return Pattern.compile(any)
                .matcher(text)
                .replaceAll(found -> Matcher.quoteReplacement(local.get(found.group())));
    }

    private Stream<String> words(String service, String pointer) {
        return services.get(service).at(pointer).valueStream().map(word -> localize(word.asText()));
    }
}
