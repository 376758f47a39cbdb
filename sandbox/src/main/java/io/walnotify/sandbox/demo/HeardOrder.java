package io.walnotify.sandbox.demo;

import org.jspecify.annotations.Nullable;

/**
 * A notification that the listener heard on the standby.
 *
 * @param row the order that it names as the standby then showed it, or null if there was none
 */
record HeardOrder(String payload, @Nullable String row) {
    String line() {
        return Message.printable("%-56s -> %s".formatted(payload, row == null ? "no such row" : row));
    }
}
