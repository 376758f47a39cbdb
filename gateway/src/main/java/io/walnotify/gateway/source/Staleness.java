package io.walnotify.gateway.source;

import java.time.Duration;

/**
 * How long listeners may have been missing out on what the primary has committed.
 *
 * @param cause a whole sentence, or empty while the age is zero
 */
public record Staleness(Duration age, String cause) {
    static final Staleness NONE = new Staleness(Duration.ZERO, "");

    /** For a client or the log. */
    String describe() {
        return "Listeners are at least " + age.toSeconds() + " s behind the primary. " + cause;
    }
}
