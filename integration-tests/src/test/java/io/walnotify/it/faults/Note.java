package io.walnotify.it.faults;

import java.util.List;

/** A notification of the run. Its payload is its transaction's id and its number within that transaction. */
record Note(int transaction, int number, String channel) {
    static final List<String> CHANNELS = List.of("a", "b", "c", "d");

    static Note parse(String channel, String payload) {
        int colon = payload.indexOf(':');
        return new Note(
                Integer.parseInt(payload.substring(0, colon)),
                Integer.parseInt(payload.substring(colon + 1)),
                channel.intern());
    }

    @Override
    public String toString() {
        return transaction + ":" + number + " on " + channel;
    }
}
