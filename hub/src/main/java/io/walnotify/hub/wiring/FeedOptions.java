package io.walnotify.hub.wiring;

import io.walnotify.DatabaseUrl;
import io.walnotify.hub.Hear;
import io.walnotify.reader.GapKey;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Where a hub's notifications come from.
 *
 * @param server the clients' server, with the feed's login
 * @param primary null if {@code server} is the primary, or a standby that can decode
 * @param maxStaleness null for no limit
 * @param gapKey null if no gap marker can be verified
 */
public record FeedOptions(
        DatabaseUrl server,
        @Nullable DatabaseUrl primary,
        Hear hear,
        @Nullable Duration maxStaleness,
        @Nullable GapKey gapKey,
        HistoryOptions history) {}
