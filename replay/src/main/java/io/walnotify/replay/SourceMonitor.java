package io.walnotify.replay;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;

/** What a session asks of the decoded server on a second connection, because the stream cannot tell. */
interface SourceMonitor {
    DatabaseUrl url();

    /** Returns the end of the server's WAL. Throws if the server is gone, or now counts the reader as a synchronous standby. */
    Lsn checkServer();

    /** Whether the stream's walsender is working, rather than gone or waiting for its client or for WAL. */
    boolean isWalsenderBusy();

    /** What the server has written to disk in order to decode for the stream's slot. */
    long spilledBytes();

    /** Drops the {@linkplain SlotClaims claims} to the stream's slot. */
    void releaseClaims();
}
