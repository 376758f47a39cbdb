package io.walnotify.gateway.sql;

import java.util.HashMap;
import java.util.Map;

/**
 * A session's settings at one moment, as far as the gateway keeps them.
 *
 * @param others what a session without a server has set, by name in lower case. Most sessions share the empty map
 */
public record Settings(ListenSettings listening, Map<String, String> others) {
    /** {@code defaults} are those of the session's start. */
    public Settings with(Command.Assign assign, ListenSettings defaults) {
        if (assign.bearsOnListening()) {
            return new Settings(listening.with(assign, defaults), assign.name() == null ? Map.of() : others);
        }
        Map<String, String> changed = new HashMap<>(others);
        changed.compute(assign.name(), (name, old) -> assign.value());
        return new Settings(listening, Map.copyOf(changed));
    }
}
