package io.walnotify.hub.keeper;

import java.time.Duration;

/**
 * What bounds the tables.
 *
 * @param perRole how many subscriptions a role may have in a database
 * @param expiry how long one is kept, or one channel's place, after it was last used
 */
public record SubscriptionLimits(int perRole, Duration expiry) {}
