package io.walnotify.cli.doctor;

import org.jspecify.annotations.Nullable;

/**
 * Whether a slot could be read without a gap after a failover.
 *
 * @param ready null if only a standby can tell
 */
record Readiness(@Nullable Boolean ready, String reason) {
    static Readiness of(SlotState slot, ServerState server) {
        if (slot.invalidation() != null) {
            return new Readiness(false, "it has been invalidated");
        }
        if (server.isCopy(slot)) {
            return slot.temporary()
                    ? new Readiness(false, "the copy is not complete yet")
                    : new Readiness(true, "it is a copy of the primary's");
        }
        if (slot.temporary()) {
            return new Readiness(false, "it ends with its connection");
        }
        return server.standby() ? new Readiness(true, "it survives this standby's promotion") : onPrimary(slot, server);
    }

    private static Readiness onPrimary(SlotState slot, ServerState server) {
        if (!slot.failover()) {
            return new Readiness(
                    false, server.major() < 17 ? "failover slots need version 17" : "it is not a failover slot");
        }
        if (server.awaitedSlots().isEmpty()) {
            return new Readiness(false, "synchronized_standby_slots is empty");
        }
        return server.absentSlots().isEmpty()
                ? new Readiness(null, "run status on the standby")
                : new Readiness(false, "no standby is using " + String.join(", ", server.absentSlots()));
    }

    String text() {
        return (ready == null ? "unknown" : ready ? "yes" : "no") + ": " + reason;
    }
}
