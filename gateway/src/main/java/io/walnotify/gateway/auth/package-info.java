/** Who may connect, and the relay of the server's authentication. */
@NullMarked
package io.walnotify.gateway.auth;

import org.jspecify.annotations.NullMarked;
