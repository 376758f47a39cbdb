package io.walnotify.replay;

import io.walnotify.Position;
import io.walnotify.reader.ReplicationStream;
import io.walnotify.reader.Timelines;

/**
 * A replication stream whose slot holds all that follows {@code position}.
 *
 * @param check what shows that the position is one of this WAL
 *
 * @param onStandby whether the server was a standby when the stream started
 * @param temporary whether the slot ends with the connection
 */
record StartedStream(
        ReplicationStream stream,
        Position position,
        ResumeCheck check,
        Timelines timelines,
        boolean onStandby,
        boolean temporary) {}
