package io.walnotify.hub;

import io.walnotify.Position;

/** What the hub keeps for those who listen to a channel. */
public sealed interface Item permits Publication, GapMarker {
    /** The name by which it is listened to. */
    String channel();

    /** The same, unless the channel is too long for LISTEN. */
    default String wholeChannel() {
        return channel();
    }

    /** Where it stands in the WAL. A stock notification stands at the last end of a transaction that the hub had read. */
    Position position();

    /** About how many bytes a listener is sent for it. */
    int length();

    /** What it takes of the heap. */
    long footprint();
}
