package io.walnotify.gateway.history;

import io.walnotify.Lsn;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Content;
import io.walnotify.gateway.protocol.Refusal;

/** The reasons why a listener cannot resume. Each is a whole sentence or two, and they share a SQLSTATE. */
public final class Refusals {
    private Refusals() {}

    public static Refusal because(String reason) {
        return new Refusal(Cause.CANNOT_RESUME, reason);
    }

    static Refusal outOfReach(String start) {
        return because("The gateway's history does not reach back that far: it starts at " + start + ".");
    }

    static Refusal otherWal(Lsn lsn) {
        return because("The point to resume from is not in this cluster's WAL at " + lsn
                + ". It is from another cluster or database, or from WAL that was lost in a failover or a restore.");
    }

    static Refusal gap(Content.GapMarker marker) {
        return because("A gap marker at " + marker.position().lsn() + " says that " + marker.text());
    }
}
