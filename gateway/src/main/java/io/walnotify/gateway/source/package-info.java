/** Where notifications come from. A source says outright what has happened, so nothing else reads WAL positions. */
@NullMarked
package io.walnotify.gateway.source;

import org.jspecify.annotations.NullMarked;
