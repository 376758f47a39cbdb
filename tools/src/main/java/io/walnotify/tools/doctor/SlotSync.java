package io.walnotify.tools.doctor;

import java.util.Optional;

/** Whether a standby is copying the primary's failover slots. A copy that has stopped moving looks just like one that moves. */
final class SlotSync {
    private SlotSync() {}

    /** The cause, as far as the role can see it. Empty while the copying goes on. */
    static Optional<String> whyStopped(ServerState standby) {
        Optional<SlotState> stale =
                standby.allSlots().stream().filter(standby::isStale).findFirst();
        if (!standby.isOn("sync_replication_slots")) {
            return Optional.of("sync_replication_slots is off");
        } else if (!standby.isOn("hot_standby_feedback")) {
            return Optional.of("hot_standby_feedback is off");
        } else if (standby.setting("primary_slot_name").isEmpty()) {
            return Optional.of("primary_slot_name is empty");
        } else if (standby.settings().containsKey("primary_conninfo")
                && !namesDatabase(standby.setting("primary_conninfo"))) {
            return Optional.of("primary_conninfo has no dbname");
        } else if (standby.syncWorker().get() || !standby.decoding().hasLogicalWal()) {
            // At wal_level = replica, the worker runs only while the primary has a logical slot.
            return Optional.empty();
        }
        return Optional.of(stale.map(slot -> "the stale slot " + slot.name() + " is in the way")
                .orElse("the slot sync worker is not running"));
    }

    static boolean namesDatabase(String conninfo) {
        return conninfo.matches("(?s)(.*[\\s?&'])?dbname\\s*=.*|postgres(ql)?://[^/?]*/[^?].*");
    }
}
