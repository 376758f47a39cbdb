/** Rebuilds notifications from the WAL in commit order. {@link io.walnotify.replay.NotificationStream} is the way in. */
@NullMarked
package io.walnotify.replay;

import org.jspecify.annotations.NullMarked;
