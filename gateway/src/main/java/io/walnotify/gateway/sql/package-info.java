/** Finds the statements that concern LISTEN in a client's SQL, and rewrites them for the server. No I/O. */
@NullMarked
package io.walnotify.gateway.sql;

import org.jspecify.annotations.NullMarked;
