/**
 * Hears stock NOTIFY on the primary, for the clients of any server of its cluster.
 *
 * <p><b>The model.</b> One connection listens to the union of the clients' channels. A notification carries no WAL
 * position, but it arrives after its commit. So a position that is read on the primary afterwards is at or past that
 * commit, and the notification is held until the standby has replayed that far. The server's answer to a LISTEN is held
 * in the same way. A client that listens and then reads the standby therefore either sees a transaction or hears of it.
 *
 * <p><b>Threads.</b> One thread only reads the listening connection, so that the server's queue is freed even while the
 * standby is behind. The thread that steps the {@link StockSource} sends the LISTENs and runs the queries.
 */
@NullMarked
package io.walnotify.hub.stock;

import org.jspecify.annotations.NullMarked;
