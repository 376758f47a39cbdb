package io.walnotify.tools.settings;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import io.walnotify.Printable;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Both forms that Connect's REST API takes: a name with a config, or the config alone. */
final class JsonSettings {
    private static final Set<String> BESIDE_CONFIG = Set.of("name", "config", "tasks", "type", "initial_state");
    private static final JsonMapper JSON = JsonMapper.builder()
            .enable(JsonReadFeature.ALLOW_JAVA_COMMENTS, JsonReadFeature.ALLOW_TRAILING_COMMA)
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .build();

    private JsonSettings() {}

    static Map<String, String> parse(String text) {
        JsonNode root = tree(text);
        JsonNode config = root.has("config") ? root.path("config") : root;
        if (!config.isObject()) {
            throw new IllegalArgumentException("It must hold one object: {\"name\": …, \"config\": {…}}.");
        }
        Map<String, String> settings = new TreeMap<>();
        config.properties().forEach(field -> put(settings, field.getKey(), field.getValue()));
        if (root.has("config")) {
            root.fieldNames().forEachRemaining(field -> {
                if (!BESIDE_CONFIG.contains(field)) {
                    throw new IllegalArgumentException(
                            Printable.quote(field) + " is outside \"config\". Move it there, or remove it.");
                }
            });
            put(settings, "name", root.path("name"));
        }
        return settings;
    }

    private static void put(Map<String, String> settings, String key, JsonNode value) {
        if (value.isContainerNode()) {
            throw new IllegalArgumentException(
                    "The value of " + Printable.quote(key) + " must be a string, a number or a boolean.");
        }
        if (!value.isNull() && !value.isMissingNode()) {
            settings.put(SettingsFile.strip(key), SettingsFile.strip(value.asText()));
        }
    }

    private static JsonNode tree(String text) {
        try {
            return JSON.readTree(text);
        } catch (JsonProcessingException e) {
            JsonLocation place = requireNonNullElse(e.getLocation(), JsonLocation.NA);
            // Jackson's other messages quote what it found, which may be a password that lacks its quotes.
            String fault = e.getOriginalMessage().startsWith("Duplicate field")
                    ? Printable.escape(e.getOriginalMessage()) + ". Keep one."
                    : "This is not JSON. Check the quotes, commas and brackets, and write each backslash twice.";
            throw new IllegalArgumentException(
                    "Line " + place.getLineNr() + ", column " + place.getColumnNr() + ": " + fault, e);
        }
    }
}
