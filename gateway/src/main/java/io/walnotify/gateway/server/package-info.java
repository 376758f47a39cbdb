/** Accepts clients, and wires the other packages together. */
@NullMarked
package io.walnotify.gateway.server;

import org.jspecify.annotations.NullMarked;
