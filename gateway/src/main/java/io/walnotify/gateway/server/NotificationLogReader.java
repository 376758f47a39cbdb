package io.walnotify.gateway.server;

import io.walnotify.DatabaseUrl;
import io.walnotify.gateway.history.Archive;
import io.walnotify.gateway.source.WalFeed;
import io.walnotify.reader.GapKey;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A log of the WAL's notifications that is kept elsewhere, and read in place of a slot. Its module has the client for that. */
public interface NotificationLogReader {
    /** The log's end, and what lies before the gateway's own history. */
    record Opened(WalFeed feed, Archive archive) {}

    /** Reads the server's database from {@code history} ago on, and holds each transaction until the server shows it. */
    Opened open(Supplier<DatabaseUrl> server, Duration history, @Nullable GapKey gapKey);
}
