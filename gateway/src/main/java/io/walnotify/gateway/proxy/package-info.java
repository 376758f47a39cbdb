/** A session with a server connection of its own: LISTEN is served by the gateway, and all else by the server. */
@NullMarked
package io.walnotify.gateway.proxy;

import org.jspecify.annotations.NullMarked;
