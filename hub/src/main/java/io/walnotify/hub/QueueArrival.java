package io.walnotify.hub;

import io.walnotify.Position;
import java.time.Instant;

/**
 * When the primary's queue has brought something. The times are by the primary's clock, so every gateway can compare them with its own.
 *
 * @param queue tells one database's queue, in one run of its primary, from any other
 * @param earliest all that had committed before this time has come earlier
 * @param latest it had committed by this time
 * @param by it was committed at or before this place, or else so that the WAL has yet to be flushed
 */
public record QueueArrival(int queue, Instant earliest, Instant latest, Position by) {}
