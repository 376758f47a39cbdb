/** One client's connection and its server connection, from the first byte to the last. */
@NullMarked
package io.walnotify.gateway.session;

import org.jspecify.annotations.NullMarked;
