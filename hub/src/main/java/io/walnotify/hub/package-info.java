/**
 * The hub has one database's notifications, and serves them to any front end. This package has the types that its parts share.
 *
 * <p><b>No logic waits or reads a clock of its own.</b> A source or a feed takes a step and says how long to pause, and its I/O and
 * its {@link Clocks} are handed in. So a simulation can run all of it on one thread.
 *
 * <p><b>Locks.</b> Each is private to its class. A thread that holds one may take only those that come later in this list:
 *
 * <ol>
 *   <li>{@code RuleMonitor}, and then {@code OtherCatalog}, for as long as they read;
 *   <li>{@code Topology}, while it looks for the primary;
 *   <li>{@code ServerMonitor}, and then its {@code SideConnection}, for as long as a query takes;
 *   <li>{@code WantedChannels};
 *   <li>{@code Hub}, which guards the live log, the history and every place in them, and is never held during I/O;
 *   <li>{@code ArchiveCache}, {@code Claim} or {@code LogQuota}.
 * </ol>
 *
 * <p>A front end's own locks are never held while it calls the hub.
 */
@NullMarked
package io.walnotify.hub;

import org.jspecify.annotations.NullMarked;
