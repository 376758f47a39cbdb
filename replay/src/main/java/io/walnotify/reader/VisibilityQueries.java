package io.walnotify.reader;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** The queries that tell which commits can be seen on a server. Each call asks the server again. */
public interface VisibilityQueries extends AutoCloseable {
    /**
     * What queries on a server can see.
     *
     * @param replayed the end of the last record replayed, which stands still after a promotion
     * @param snapshot null on a standby
     * @param startTime when the server that answered was started
     */
    record VisibleState(
            Lsn replayed, Timelines timelines, @Nullable Snapshot snapshot, Instant startTime) {}

    /** The URL of just this server. */
    DatabaseUrl url();

    long systemId();

    boolean isStandby();

    Timelines timelines();

    /** Which transactions have ended on this server, which must be a primary. */
    Snapshot snapshot();

    VisibleState visibleState();

    @Override
    void close();
}
