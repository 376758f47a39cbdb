/** Reads connection strings, service files and password files as libpq does. Internal: it is not part of the Java API. */
@NullMarked
package io.walnotify.conninfo;

import org.jspecify.annotations.NullMarked;
