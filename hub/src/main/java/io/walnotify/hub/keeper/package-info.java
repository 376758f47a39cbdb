/**
 * Keeps the places of named subscriptions in tables on the primary, so that any gateway can take one up.
 *
 * <p><b>The model.</b> Each hub's connection to those tables is a <em>holder</em>, with an id that is new for each connection. A name has one
 * holder at most. Another that wants it marks it as contested, and waits until the holder has ended its session and stored the last places. It
 * takes the name at once from a holder whose connection is gone. A failover may lose a handover, so a holder that finds an earlier session's
 * row takes the name again, and stores all that it knows. Three invariants hold:
 *
 * <ul>
 *   <li><b>Received.</b> A stored place is one that the client is known to have reached.
 *   <li><b>Followers.</b> A holder's common place moves only in a transaction that gives every channel which has not reached it a place of its own.
 *   <li><b>One history.</b> A place is stored after the WAL that it names, so a failover that keeps the row keeps that WAL.
 * </ul>
 *
 * <p><b>Threads.</b> The {@link io.walnotify.hub.keeper.PlaceKeeper} has one, for which no delivery waits.
 */
@NullMarked
package io.walnotify.hub.keeper;

import org.jspecify.annotations.NullMarked;
