package io.walnotify.hub.wiring;

import io.walnotify.hub.Clocks;
import io.walnotify.hub.history.Archive;
import io.walnotify.hub.source.WalSource;
import io.walnotify.hub.topology.Catalog;
import io.walnotify.reader.GapKey;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A log of the WAL's notifications that is kept elsewhere, and read in place of a slot. Its module has the client for that. */
public interface NotificationLogReader {
    /** The log's end, and what lies before the gateway's own history. */
    record Opened(WalSource source, Archive archive) {}

    /** Reads the catalog's database from {@code history} ago on, and holds each transaction until the server shows it. */
    Opened open(Catalog catalog, Duration history, @Nullable GapKey gapKey, Clocks clocks);
}
