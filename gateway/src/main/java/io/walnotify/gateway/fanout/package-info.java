/**
 * The log of recent notifications, and who has read how far.
 *
 * <p><b>The model.</b> There is one {@link NotificationLog} for the whole gateway. It numbers notifications in commit
 * order, and links those of each channel. A {@link Subscriber} is a place in that log: it reads its channels' entries in
 * order, and its lag is the size of those that it has not read. A LISTEN sets a place, a delivery moves it on, and a slow
 * listener is one whose place is far back. Four invariants hold:
 *
 * <ul>
 *   <li><b>Order.</b> A subscriber reads entries in the order of their numbers, and none twice.
 *   <li><b>No hole.</b> After its start, it reads every entry of its channels or is ended with a cause.
 *   <li><b>Whole transactions.</b> It starts between two transactions.
 *   <li><b>Retention.</b> An entry is kept while it is recent or a subscriber has yet to read it, and no longer.
 * </ul>
 *
 * <p>A channel that resumes is read from the history first, and joins the log when it has caught up: see {@link Resumption}.
 *
 * <p><b>Threads.</b> The {@link Feed}'s thread appends, through the {@link Dispatcher}. Event loops read, each through
 * the {@link Listener}s of its own connections. The {@link SubscriberRegistry}'s monitor guards the log and every
 * subscriber, and nobody writes to a socket while holding it.
 */
@NullMarked
package io.walnotify.gateway.fanout;

import org.jspecify.annotations.NullMarked;
