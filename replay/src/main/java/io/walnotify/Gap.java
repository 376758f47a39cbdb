package io.walnotify;

import java.time.Instant;

/** A writer's word that notifications on {@code channel} may be missing before this point. A relay writes these. */
public record Gap(String id, String channel, String reason, Instant time, Position position) implements Event {
    @Override
    public int footprint() {
        return 256 + 2 * (channel.length() + reason.length());
    }
}
