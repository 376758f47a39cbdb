/** Puts a hub together from its options and its I/O, in a {@link HubAssembly}, whose {@link Job}s the {@link JobThreads} run. */
@NullMarked
package io.walnotify.hub.wiring;

import org.jspecify.annotations.NullMarked;
