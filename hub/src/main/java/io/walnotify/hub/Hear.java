package io.walnotify.hub;

/** The operator's choice of the sources that a hub reads. */
public enum Hear {
    /** Nothing was chosen. That means the WAL, and warnings that stock NOTIFY is not heard. */
    UNSET,
    /** What is written to the WAL, including copies of stock notifications. */
    WAL,
    /** What passes through the primary's own queue. */
    STOCK,
    BOTH;

    public boolean wal() {
        return this != STOCK;
    }

    public boolean stock() {
        return this == STOCK || this == BOTH;
    }
}
