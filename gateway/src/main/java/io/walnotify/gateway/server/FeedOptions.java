package io.walnotify.gateway.server;

import io.walnotify.DatabaseUrl;
import io.walnotify.gateway.source.Hear;
import io.walnotify.reader.GapKey;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Where a gateway's notifications come from.
 *
 * @param server the clients' server, with the feed's login
 * @param primary null if {@code server} is the primary, or a standby that can decode
 * @param hear null if the operator has not chosen, which means the WAL, and warnings that stock NOTIFY is not heard
 * @param maxStaleness null for no limit
 * @param gapKey null if no gap marker can be verified
 */
public record FeedOptions(
        DatabaseUrl server,
        @Nullable DatabaseUrl primary,
        @Nullable Hear hear,
        @Nullable Duration maxStaleness,
        @Nullable GapKey gapKey,
        HistoryOptions history) {
    Hear heard() {
        return hear == null ? Hear.WAL : hear;
    }

    /** With the login and database of {@code server}, where it has none. */
    @Nullable
    DatabaseUrl completePrimary() {
        return primary == null ? null : primary.withDefaultsFrom(server);
    }
}
