package io.walnotify;

/** What a stream delivers. Every transaction's events are followed by a {@link Progress}. */
public sealed interface Event permits Notification, Rejection, Gap, Progress {
    /** Where to resume in order to receive exactly the events after this one. */
    Position position();

    /** An estimate of the heap that this event occupies, in bytes, by which to bound a buffer. */
    int footprint();
}
