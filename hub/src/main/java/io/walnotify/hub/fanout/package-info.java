/**
 * The log of recent notifications, and who has read how far.
 *
 * <p><b>The model.</b> A {@link Hub} has one {@link NotificationLog}. It numbers notifications as they arrive, and links those of each
 * channel. A {@link Subscription} has a {@link LogPlace} in that log: it reads its channels' entries in order, and its lag is the size
 * of those that it has not read. A LISTEN sets a place, a delivery moves it on, and a slow listener is one whose place is far back.
 * Four invariants hold:
 *
 * <ul>
 *   <li><b>Order.</b> A subscription reads entries in the order of their numbers, and none twice.
 *   <li><b>No hole.</b> After its start, it reads every entry of its channels or is ended with a cause.
 *   <li><b>Whole transactions.</b> It starts between two transactions of each source.
 *   <li><b>Retention.</b> An entry is kept while it is recent or a subscription has yet to read it, and no longer.
 * </ul>
 *
 * <p>Its {@link Hearing} says which of those entries it is given. A channel that resumes is read from the history first, and joins the
 * log when it has caught up: see {@link Resumption}.
 *
 * <p><b>Threads.</b> Each source's {@link Feed} appends on a thread of its own. A subscription is used on its listener's thread.
 * The hub's lock guards the {@link HubState} and every place, and nobody writes to a listener while holding it.
 */
@NullMarked
package io.walnotify.hub.fanout;

import org.jspecify.annotations.NullMarked;
