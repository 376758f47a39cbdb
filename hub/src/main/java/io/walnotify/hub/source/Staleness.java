package io.walnotify.hub.source;

import java.time.Duration;

/**
 * How long listeners may have been missing out on what the primary has committed.
 *
 * @param cause a whole sentence, or empty while the age is zero
 */
public record Staleness(Duration age, String cause) {
    static final Staleness NONE = new Staleness(Duration.ZERO, "");

    /** The same age with a cause that the feed knows better, if it is the feed that is behind. */
    public Staleness ifFeedIsBehind(String because) {
        return cause.equals(StalenessEstimator.FEED_IS_BEHIND) ? new Staleness(age, because) : this;
    }

    /** For a client or the log. */
    public String describe() {
        return "Listeners are at least " + age.toSeconds() + " s behind the primary. " + cause;
    }
}
