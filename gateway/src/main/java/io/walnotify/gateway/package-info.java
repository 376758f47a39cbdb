/** A PostgreSQL wire proxy that serves LISTEN. Internal: the {@code walnotify gateway} command is its interface. */
@NullMarked
package io.walnotify.gateway;

import org.jspecify.annotations.NullMarked;
