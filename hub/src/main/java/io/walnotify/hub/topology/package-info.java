/**
 * Which servers there are, and how far each has come. The {@link Topology} has a {@link ServerMonitor} for each URL, and that has one
 * connection, through a {@link ServerProbe}. Everything else asks them, and no server itself.
 */
@NullMarked
package io.walnotify.hub.topology;

import org.jspecify.annotations.NullMarked;
