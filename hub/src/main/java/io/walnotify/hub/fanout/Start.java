package io.walnotify.hub.fanout;

import io.walnotify.Position;
import io.walnotify.hub.history.Since;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Where channels resume.
 *
 * @param since what was asked for
 * @param asked from when a duration counts
 * @param wal what that stands for in the WAL, or null if the hub does not read it
 */
record Start(Since since, Instant asked, @Nullable Position wal, OnGap onGap) {}
