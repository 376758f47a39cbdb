package io.walnotify.hub;

/** The operator's choice of the sources that a hub reads. */
public enum Hear {
    /** Nothing was chosen. That means the queue, and the WAL too for as long as the database can notify through it. */
    AUTO,
    /** What is written to the WAL, including copies of stock notifications. */
    WAL,
    /** What passes through the primary's own queue. */
    STOCK,
    BOTH;

    /** The sentences that follow the cause for which one of two sources cannot be read. */
    public static final String WITHOUT_WAL =
            " To hear only stock NOTIFY, which needs no REPLICATION, give --hear stock.";

    public static final String WITHOUT_STOCK = " To hear only the WAL, give --hear wal.";

    public boolean wal() {
        return this != STOCK;
    }

    public boolean stock() {
        return this != WAL;
    }
}
