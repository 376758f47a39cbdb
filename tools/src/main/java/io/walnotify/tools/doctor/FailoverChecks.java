package io.walnotify.tools.doctor;

import java.util.List;

/** Whether the slots that are decoded on a primary would outlive it, as far as one side shows that. */
record FailoverChecks(ServerState server, Findings report) {
    private static final String SYNCHRONIZED_SLOTS = "synchronized_standby_slots";

    void run() {
        if (!server.standby()) {
            primary();
        } else if (server.major() >= 17) {
            standby();
        }
    }

    private void primary() {
        List<SlotState> durable = server.slots().stream()
                .filter(slot -> !slot.temporary() && slot.invalidation() == null)
                .toList();
        if (!server.standbyNames().isEmpty()) {
            durable.stream().filter(slot -> !slot.failover()).forEach(this::reportNoFailover);
        }
        boolean failover = durable.stream().anyMatch(SlotState::failover);
        if (!server.unusedSynchronizedSlots().isEmpty()) {
            List<String> present = server.synchronizedSlots().stream()
                    .filter(server.standbySlots()::contains)
                    .toList();
            report.accept(Finding.warning(
                            "awaited-standby",
                            SYNCHRONIZED_SLOTS + " names " + String.join(", ", server.unusedSynchronizedSlots())
                                    + ", which no standby is using. A connector's slot delivers nothing meanwhile.",
                            Step.manual("Start that standby. Only if it is gone for good:"),
                            Step.set(SYNCHRONIZED_SLOTS, String.join(",", present)),
                            Step.RELOAD)
                    .failingIf(failover));
        } else if (failover
                && server.synchronizedSlots().isEmpty()
                && !server.standbySlots().isEmpty()) {
            report.accept(Finding.warning(
                    "failover-order",
                    SYNCHRONIZED_SLOTS + " is empty, so a commit can be published that a promoted standby then lacks.",
                    Step.manual("Keep only the standbys that may be promoted. Nothing is published while one is away."),
                    Step.set(SYNCHRONIZED_SLOTS, String.join(",", server.standbySlots())),
                    Step.RELOAD));
        }
    }

    private void reportNoFailover(SlotState slot) {
        String problem = slot.subject() + " does not reach the standbys, so a failover is a gap.";
        report.accept(
                server.major() < 17
                        ? Finding.warning(
                                "failover-slot",
                                problem,
                                Step.manual(
                                        "Upgrade to 17 or later. On 16, a slot on a standby survives that standby's promotion."))
                        : Finding.warning(
                                "failover-slot",
                                problem,
                                Step.manual("Stop its reader, and run this in psql '"
                                        + server.url().withoutLogin()
                                        + (server.url().withoutLogin().contains("?") ? "&" : "?")
                                        + "replication=database':"),
                                new Step(
                                        Step.Action.REPLICATION,
                                        false,
                                        "ALTER_REPLICATION_SLOT " + Quoting.identifier(slot.name())
                                                + " (FAILOVER true);")));
    }

    private void standby() {
        server.allSlots().stream().filter(server::isStale).forEach(this::reportStale);
        if (server.isOn("sync_replication_slots")) {
            connectionToPrimary();
            SlotSync.whyStopped(server)
                    .ifPresent(
                            cause -> report.accept(
                                    Finding.failure(
                                            "slot-sync-stopped",
                                            "Failover slots are not being copied from the primary, so a failover is a gap: "
                                                    + cause + ".",
                                            Step.manual(
                                                    "Correct that. The server starts the copying again within a minute, and its log says why it stops."))));
        } else if (!server.hasConnector()) {
            report.accept(Finding.warning(
                            "slot-sync",
                            "sync_replication_slots is off, so a connector that reads the primary has a gap if this standby is promoted.",
                            Step.set("sync_replication_slots", "on"),
                            Step.RELOAD)
                    .failingIf(server.slots().stream().anyMatch(server::isSyncedCopy)));
        }
        for (SlotState slot : server.slots()) {
            if (server.isSyncedCopy(slot) && (slot.temporary() || slot.invalidation() != null)) {
                report.accept(
                        Finding.warning(
                                "slot-copy",
                                slot.subject() + " would not survive a promotion: "
                                        + FailoverReadiness.of(slot, server).reason() + ".",
                                Step.manual(
                                        "Let its connector or gateway run. The copy is ready once the primary's slot has moved on, which for a gateway takes as long as its --history.")));
            }
        }
    }

    /** A stale slot of any database stops the copying for all. */
    private void reportStale(SlotState slot) {
        report.accept(Finding.failure(
                "slot-stale",
                slot.subject() + " is stale: it is from when this server was the primary. It retains "
                        + SlotReport.size(slot.retained())
                        + " of WAL and keeps the present primary's slot from being copied, so a switch back is a gap.",
                Step.manual("Drop it, unless a connector is meant to decode on this standby through it."),
                slot.readable()
                        ? Step.walnotify(
                                "drop-slot " + slot.name(), server.url().withoutLogin())
                        : Step.sql("SELECT pg_drop_replication_slot(" + Quoting.literal(slot.name()) + ")")));
    }

    /** The setting may hold a password, so the fix does not repeat it. */
    private void connectionToPrimary() {
        String conninfo = server.settings().get("primary_conninfo");
        if (conninfo == null) {
            report.accept(Finding.skipped("slot-sync-dbname", "primary_conninfo", server, "pg_read_all_settings"));
            return;
        }
        boolean uri = conninfo.matches("(?s)postgres(ql)?://.*");
        if (!SlotSync.namesDatabase(conninfo)) {
            report.accept(Finding.failure(
                    "slot-sync-dbname",
                    "primary_conninfo names no database, so no slot is copied from the primary.",
                    uri
                            ? Step.manual("Add the parameter dbname=postgres to primary_conninfo.")
                            : new Step(
                                    Step.Action.SQL,
                                    false,
                                    "SELECT format('ALTER SYSTEM SET primary_conninfo = %L', "
                                            + "current_setting('primary_conninfo') || ' dbname=postgres') \\gexec"),
                    Step.RELOAD));
        }
    }
}
