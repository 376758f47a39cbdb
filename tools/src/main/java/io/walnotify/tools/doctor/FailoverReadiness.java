package io.walnotify.tools.doctor;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Whether a slot could be read without a gap after a failover.
 *
 * @param ready null if only a standby can tell
 */
record FailoverReadiness(@Nullable Boolean ready, String reason) {
    static FailoverReadiness of(SlotState slot, ServerState server) {
        if (server.isStale(slot)) {
            return new FailoverReadiness(
                    false, "it is stale, from when this server was the primary. Drop it with 'walnotify drop-slot'");
        }
        if (slot.invalidation() != null) {
            return new FailoverReadiness(false, "it has been invalidated");
        }
        if (server.isSyncedCopy(slot)) {
            Optional<String> stopped = SlotSync.whyStopped(server);
            if (stopped.isPresent()) {
                return new FailoverReadiness(false, "the copy is not being synced, since " + stopped.get());
            }
            return slot.temporary()
                    ? new FailoverReadiness(false, "the copy is not complete yet")
                    : new FailoverReadiness(true, "it is a copy of the primary's");
        }
        if (slot.temporary()) {
            return new FailoverReadiness(false, "it ends with its connection");
        }
        return server.standby()
                ? new FailoverReadiness(true, "it survives this standby's promotion")
                : onPrimary(slot, server);
    }

    private static FailoverReadiness onPrimary(SlotState slot, ServerState server) {
        if (!slot.failover()) {
            return new FailoverReadiness(
                    false, server.major() < 17 ? "failover slots need version 17" : "it is not a failover slot");
        }
        if (server.synchronizedSlots().isEmpty()) {
            return new FailoverReadiness(false, "synchronized_standby_slots is empty");
        }
        return server.unusedSynchronizedSlots().isEmpty()
                ? new FailoverReadiness(null, "run status on the standby")
                : new FailoverReadiness(
                        false, "no standby is using " + String.join(", ", server.unusedSynchronizedSlots()));
    }

    String text() {
        return (ready == null ? "unknown" : ready ? "yes" : "no") + ": " + reason;
    }
}
