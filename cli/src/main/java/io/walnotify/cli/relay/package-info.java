/** Copies stock notifications into the WAL. */
@NullMarked
package io.walnotify.cli.relay;

import org.jspecify.annotations.NullMarked;
