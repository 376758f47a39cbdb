package io.walnotify.reader;

import java.util.HashSet;
import java.util.Set;

/** Which transactions had ended on a primary at some moment. On a standby a snapshot does not say that reliably. */
public record Snapshot(long xmax, Set<Long> running) {
    /** Reads the text of a {@code pg_snapshot}: {@code xmin:xmax:xip,xip}. */
    public static Snapshot parse(String text) {
        String[] parts = text.split(":", -1);
        Set<Long> running = new HashSet<>();
        if (!parts[2].isEmpty()) {
            for (String xid : parts[2].split(",", -1)) {
                running.add(Long.parseLong(xid));
            }
        }
        return new Snapshot(Long.parseLong(parts[1]), running);
    }

    /** Whether a committed transaction is visible. Its 32-bit id is taken to be the one nearest to xmax. */
    public boolean shows(int xid) {
        int distance = xid - (int) xmax;
        return distance < 0 && !running.contains(xmax + distance);
    }
}
