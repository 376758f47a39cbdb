/** The value types of walnotify's Java API. Start at {@code io.walnotify.replay.NotificationStream}. */
@NullMarked
package io.walnotify;

import org.jspecify.annotations.NullMarked;
