package io.walnotify;

/**
 * A point from which a stream resumes exactly: everything that committed before {@code lsn} has been delivered, and
 * so have the first {@code ordinal} records of the transaction whose commit record starts at {@code lsn}.
 *
 * @param systemId the cluster's system identifier, unsigned
 * @param timeline the timeline that holds the WAL up to this point
 * @param ordinal zero between transactions; otherwise a count of notify-data records, taken before folding
 */
public record Position(long systemId, int timeline, Lsn lsn, long ordinal) {
    public Position {
        if (timeline < 1) {
            throw new IllegalArgumentException("a timeline is 1 or more, not " + timeline);
        }
        if (ordinal < 0) {
            throw new IllegalArgumentException("an ordinal is 0 or more, not " + ordinal);
        }
    }

    /** Whether this is further on in the log. That means something only if both are in one cluster's history. */
    public boolean isAfter(Position other) {
        return lsn.equals(other.lsn) ? ordinal > other.ordinal : lsn.isAfter(other.lsn);
    }

    /** Whether more of the same transaction may follow. */
    public boolean insideTransaction() {
        return ordinal > 0;
    }

    @Override
    public String toString() {
        return lsn + (insideTransaction() ? " (after record " + ordinal + ")" : "") + " on timeline " + timeline;
    }
}
