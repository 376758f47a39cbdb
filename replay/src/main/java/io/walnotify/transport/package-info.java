/** The sockets under a connection: TLS as libpq verifies it, keepalives, and access to the socket that pgjdbc has opened.
 * Internal: it is not part of the Java API. */
@NullMarked
package io.walnotify.transport;

import org.jspecify.annotations.NullMarked;
