package io.walnotify.reader;

import io.walnotify.Lsn;
import java.time.Duration;
import java.util.List;

/** A started logical replication stream, for one thread. */
public interface ReplicationStream {
    /** The longest that {@link #read} waits. Data ends the wait at once. */
    Duration READ_TIMEOUT = Duration.ofMillis(50);

    /** What has arrived, after waiting up to {@link #READ_TIMEOUT} if nothing has. */
    List<WalMessage> read();

    /** How long it is since the last byte was read. */
    Duration idleTime();

    /** Shows the server that the reader is alive, and wakes a standby's walsender that has slept through a commit. */
    void sendStatus(boolean requestReply);

    /** Lets the server forget everything before {@code stored}. This cannot be undone. */
    void confirm(Lsn stored);
}
