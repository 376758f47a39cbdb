/** Copies stock notifications into the WAL. */
@NullMarked
package io.walnotify.tools.relay;

import org.jspecify.annotations.NullMarked;
