/**
 * The WAL's past notifications, for listeners that resume.
 *
 * <p><b>The model.</b> A {@link Segment} has every notification between two positions. The {@link History} is an unbroken chain of
 * them in memory, which ends where the live log does, and an {@link Archive} may supply older ones. A {@link Since} is looked up
 * there to give a position, and a {@link Backlog} reads on from that until it reaches the end. Two invariants hold:
 *
 * <ul>
 *   <li><b>No hole.</b> A backlog reads every notification of its channels after their starts, or fails with the cause.
 *   <li><b>One history.</b> It reads on from a position only in a segment whose WAL contains that position.
 * </ul>
 *
 * <p><b>Threads.</b> The lock that guards the live log guards these too. Only the {@link ArchiveCache} has its own, and a thread.
 */
@NullMarked
package io.walnotify.hub.history;

import org.jspecify.annotations.NullMarked;
