/** A pair of sockets, one to a client and one to the server: TLS, back-pressure, memory and closing. */
@NullMarked
package io.walnotify.gateway.net;

import org.jspecify.annotations.NullMarked;
