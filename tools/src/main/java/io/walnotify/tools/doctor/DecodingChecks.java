package io.walnotify.tools.doctor;

import io.walnotify.WalNotifyException;
import io.walnotify.reader.Walsender;

/** Whether this role could start to decode on this server. */
record DecodingChecks(ServerState server, Findings report) {
    private static final int SUGGESTED_INCREASE = 10;

    void run() {
        walLevel();
        report.attempt("free-slots", this::slots);
        report.attempt("free-walsenders", this::walsenders);
    }

    private void walLevel() {
        if (server.standby()
                && server.decoding().decodesAtReplica()
                && !server.decoding().hasLogicalWal()) {
            report.accept(
                    Finding.warning(
                            "wal-level",
                            "The primary has wal_level = replica and no logical slot, so this standby cannot decode.",
                            Step.manual(
                                    "Give the primary's URL too (--primary, database.primary.url), and walnotify decodes there.")));
        } else if (!server.decoding().hasLogicalWal()) {
            report.accept(Finding.failure(
                    "wal-level",
                    "wal_level is " + server.setting("wal_level") + ", at which no notification can be read here."
                            + (server.standby() ? " The primary needs logical too." : ""),
                    Step.set("wal_level", "logical"),
                    Step.RESTART));
        }
    }

    private void slots() {
        long slots = server.number("max_replication_slots");
        if (server.allSlots().size() >= slots) {
            report.accept(Finding.warning(
                            "free-slots",
                            "All " + slots
                                    + " replication slots are taken, and each connector, gateway and tail needs one.",
                            Step.set("max_replication_slots", Long.toString(slots + SUGGESTED_INCREASE)),
                            Step.RESTART)
                    .failingIf(server.slots().stream().allMatch(server::isSyncedCopy)));
        }
    }

    private void walsenders() {
        long senders = server.number("max_wal_senders");
        // A reader on a standby takes a second one, to watch the timeline.
        if (server.senders().size() + (server.standby() ? 2 : 1) > senders) {
            report.accept(Finding.warning(
                            "free-walsenders",
                            server.senders().size() + " of " + senders
                                    + " walsenders are taken, which leaves too few for a reader.",
                            Step.manual(
                                    "Do this on any standbys of this server first. They stop replay if theirs is lower."),
                            Step.set("max_wal_senders", Long.toString(senders + SUGGESTED_INCREASE)),
                            Step.RESTART)
                    .failingIf(server.slots().stream().noneMatch(SlotState::active)));
        } else {
            login();
        }
    }

    /** Tries a replication login, since hosted services grant replication in ways of their own. */
    private void login() {
        try {
            Walsender.connect(server.url()).close();
        } catch (WalNotifyException e) {
            String role = Quoting.identifier(server.url().user());
            report.accept(
                    e.kind() == WalNotifyException.Kind.PRIVILEGE
                            ? Finding.failure(
                                    "replication-login",
                                    "Role " + role
                                            + " may not read the WAL, as the connector, the gateway and tail must.",
                                    Step.manual("If they log in as another role, run doctor as that one. Otherwise:")
                                            .onThePrimary(),
                                    Step.sql("ALTER ROLE " + role + " REPLICATION")
                                            .onThePrimary())
                            : Finding.failure(
                                    "replication-login",
                                    e.getMessage(),
                                    Step.manual(
                                            "Connect to the server itself. Most poolers cannot pass a replication connection on.")));
        }
    }
}
