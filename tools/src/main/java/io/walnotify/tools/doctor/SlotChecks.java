package io.walnotify.tools.doctor;

import io.walnotify.SlotName;
import io.walnotify.schema.ServerModule;

/** The slots of this database, and the settings that decide how long they last. */
record SlotChecks(ServerState server, Catalog catalog, Findings report) {
    private record Spill(String name, long transactions, long bytes) {
        /** The average transaction and half as much again, and no less than twice the default. */
        long megabytesToFit() {
            return Math.max(128, (bytes / Math.max(1, transactions) * 3 / 2) >> 20);
        }
    }

    private static final Step ACCEPT_THE_GAP = Step.manual(
            "If it is walnotify's, tell its consumers of the gap, stop its connector and reset its offset as docs/operations.md says. A gateway makes its slot again by itself.");

    void run() {
        report.attempt(
                "slot-inactive",
                () -> server.slots().stream()
                        .filter(slot -> !server.isSyncedCopy(slot) && !server.isStale(slot))
                        .forEach(this::check));
        report.attempt("slot-spills", this::spills);
        if (server.number("max_slot_wal_keep_size") < 0) {
            report.accept(Finding.warning(
                    "wal-limit",
                    "max_slot_wal_keep_size is -1, so a stopped connector's slot can fill the disk.",
                    Step.manual("Choose a size that the disk can spare. Any slot that falls further behind is lost."),
                    Step.set("max_slot_wal_keep_size", "50GB"),
                    Step.RELOAD));
        }
        if (server.number("idle_replication_slot_timeout") > 0) {
            report.accept(Finding.warning(
                    "idle-slot-timeout",
                    "idle_replication_slot_timeout is set, so a connector that is away for that long loses its slot.",
                    Step.set("idle_replication_slot_timeout", "0"),
                    Step.RELOAD));
        }
    }

    private void spills() {
        for (Spill spill : catalog.rows(Spill.class, """
                SELECT slot_name AS name, spill_txns AS transactions, spill_bytes AS bytes
                FROM pg_stat_replication_slots JOIN pg_replication_slots USING (slot_name)
                WHERE %s AND spill_bytes > 0 ORDER BY 1""".formatted(ServerModule.READABLE_SLOT))) {
            report.accept(Finding.warning(
                    "slot-spills",
                    "Slot " + new SlotName(spill.name()).quoted() + " has spilled " + SlotReport.size(spill.bytes())
                            + " to disk, for " + spill.transactions()
                            + " large transactions. Notifications wait while such a transaction is decoded.",
                    Step.manual(
                            "Commit bulk writes in parts. Or, if the server can spare this memory for each reader, restart them after:"),
                    Step.sql("ALTER ROLE " + Quoting.identifier(server.url().user())
                                    + " SET logical_decoding_work_mem = '" + spill.megabytesToFit() + "MB'")
                            .onThePrimary(),
                    Step.sql("SELECT pg_stat_reset_replication_slot(" + Quoting.literal(spill.name()) + ")")));
        }
    }

    private void check(SlotState slot) {
        Step drop = Step.walnotify("drop-slot " + slot.name(), server.url().withoutLogin());
        if (slot.invalidation() != null) {
            report.accept(Finding.failure(
                    "slot-invalidated",
                    slot.subject() + " has been invalidated (" + slot.invalidation()
                            + "), and what it had not delivered is lost.",
                    ACCEPT_THE_GAP,
                    drop));
            return;
        }
        if (slot.ahead()) {
            report.accept(Finding.failure(
                    "slot-ahead",
                    slot.subject() + " is confirmed to " + slot.confirmed()
                            + ", past the end of the WAL. It skips all before that.",
                    ACCEPT_THE_GAP,
                    drop));
            return;
        }
        // 18 only warns of a publication that is missing.
        if (!slot.active() && slot.predatesPublication() && server.major() < 18) {
            report.accept(Finding.warning(
                    "slot-before-publication",
                    slot.subject() + " may be older than the publication. If its reader fails with "
                            + "'publication \"walnotify\" does not exist', it always will.",
                    Step.manual("Only in that case:"),
                    ACCEPT_THE_GAP,
                    drop));
        }
        if (!slot.active()) {
            report.accept(Finding.warning(
                    "slot-inactive",
                    slot.subject() + " has no reader, and retains " + SlotReport.size(slot.retained()) + " of WAL.",
                    Step.manual(
                            "Start its connector or gateway. Only if that is gone for good, give up what it has not read:"),
                    drop));
        }
        Long retained = slot.retained();
        if (slot.headroom() != null && retained != null && slot.headroom() < retained) {
            report.accept(Finding.warning(
                    "slot-near-limit",
                    slot.subject() + " retains " + SlotReport.size(retained)
                            + " of WAL, over half of what would get it invalidated.",
                    Step.manual(slot.history()
                            .map(history -> "Its gateway keeps " + history.toSeconds()
                                    + " s of history. Lower --history, or if the disk has room:")
                            .orElse("Find out what holds its reader up. If the disk has room, buy time:")),
                    Step.set("max_slot_wal_keep_size", 4 * ((retained >> 20) + 1) + "MB"),
                    Step.RELOAD));
        }
    }
}
