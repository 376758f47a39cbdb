package io.walnotify.gateway.source;

/** Which notifications a gateway's listeners hear. */
public enum Hear {
    /** What is written to the WAL, including copies of stock notifications. */
    WAL,
    /** What passes through the primary's own queue. */
    STOCK,
    /** The stock queue, and the WAL less its copies. */
    BOTH;

    public boolean wal() {
        return this != STOCK;
    }

    public boolean stock() {
        return this != WAL;
    }
}
