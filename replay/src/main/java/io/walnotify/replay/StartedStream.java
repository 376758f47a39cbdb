package io.walnotify.replay;

import io.walnotify.Position;
import io.walnotify.reader.ReplicationStream;
import io.walnotify.reader.Timelines;

/**
 * A replication stream that is known to continue from {@code position} without a gap.
 *
 * @param onStandby whether the server was a standby when the stream started
 * @param temporary whether the slot ends with the connection
 */
record StartedStream(
        ReplicationStream stream, Position position, Timelines timelines, boolean onStandby, boolean temporary) {}
