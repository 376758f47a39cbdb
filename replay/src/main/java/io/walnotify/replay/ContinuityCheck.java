package io.walnotify.replay;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.Provenance;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.Slot;
import io.walnotify.reader.SystemIdentity;
import io.walnotify.reader.Timelines;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a server can go on from a position without a gap. The server itself never objects: it moves a start
 * that is too early forward, and accepts one that is past the end of its log.
 */
record ContinuityCheck(SlotName slot, DatabaseUrl server) {
    /** The server's log must contain the log that the position was read from. */
    void requireHistory(Position stored, SystemIdentity identity, boolean standby) {
        Timelines timelines = identity.timelines();
        String serverAt = "the server is at " + identity.walEnd() + " on timeline " + timelines.current();
        if (stored.systemId() != identity.systemId()) {
            throw gap(
                    stored,
                    "this is another cluster (system id %s, not %s), as it also is after pg_upgrade, and %s"
                            .formatted(
                                    Long.toUnsignedString(identity.systemId()),
                                    Long.toUnsignedString(stored.systemId()),
                                    serverAt));
        }
        boolean sameTimeline = stored.timeline() == timelines.current();
        Optional<Lsn> end = sameTimeline ? Optional.of(identity.walEnd()) : timelines.endOf(stored.timeline());
        if (end.isPresent() && stored.isWithin(end.get())) {
            return;
        }
        if (standby && stored.timeline() >= timelines.current()) {
            throw new WalNotifyException(
                    Kind.UNAVAILABLE, "Standby " + server + " has not reached " + stored + ": " + serverAt + ".");
        }
        if (!sameTimeline && !timelines.hasHistory()) {
            throw gap(
                    stored,
                    serverAt
                            + ", and refuses TIMELINE_HISTORY, which would show whether it has all that was delivered");
        }
        throw gap(
                stored,
                "the server lacks commits that may have been delivered: "
                        + (sameTimeline
                                ? ""
                                : end.map(lsn -> "it left timeline " + stored.timeline() + " at " + lsn + ", and ")
                                        .orElse("it was never on timeline " + stored.timeline() + ", and "))
                        + serverAt);
    }

    /** Two readers that store their positions in one place would otherwise skip each other's share of the WAL. */
    void requireDatabase(Position stored, long database) {
        Provenance provenance = stored.provenance();
        if (provenance != null && provenance.database() != database) {
            throw new WalNotifyException(
                    Kind.GAP,
                    ("The stored position %s is from another database (OID %d) than %s (OID %d). Each database needs a position "
                                    + "of its own: give this connector another name or topic.prefix. If the database was made again, "
                                    + "see \"Accepting a gap\" in docs/operations.md.")
                            .formatted(stored, provenance.database(), server, database));
        }
    }

    /** The failure for a position that a {@link ResumeCheck} has not found. */
    WalNotifyException otherWal(Position stored) {
        return gap(
                stored,
                "the server has other notifications before that point than those that were delivered, "
                        + "as it has after a restore from a backup");
    }

    /** The slot must still hold everything after the position. */
    Slot requireSlot(@Nullable Position stored, Optional<Slot> found) {
        Slot state = found.orElseThrow(
                () -> gap(stored, "the slot does not exist; it was dropped, or left behind by a failover"));
        if (state.invalidation() != null) {
            throw gap(
                    stored,
                    "the server invalidated the slot at %s (%s), so drop it with 'walnotify drop-slot'"
                            .formatted(state.confirmed(), state.invalidation()));
        }
        if (stored != null && state.confirmed().isAfter(stored.lsn())) {
            throw gap(
                    stored,
                    "the slot is at " + state.confirmed()
                            + "; it was advanced, made again, or read by another consumer");
        }
        return state;
    }

    private WalNotifyException gap(@Nullable Position stored, String cause) {
        return new WalNotifyException(
                Kind.GAP,
                ("Slot %s on %s cannot go on%s without a gap: %s. If this is the wrong server or slot, correct that. "
                                + "To accept the gap, discard the stored position and start again; see \"Accepting a gap\" in docs/operations.md.")
                        .formatted(slot.quoted(), server, stored == null ? "" : " from " + stored, cause));
    }
}
