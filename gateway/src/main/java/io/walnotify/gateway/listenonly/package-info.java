/** A session that gives its server connection back once it listens, so that listeners cost the server nothing. */
@NullMarked
package io.walnotify.gateway.listenonly;

import org.jspecify.annotations.NullMarked;
