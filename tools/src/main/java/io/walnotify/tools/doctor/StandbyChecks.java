package io.walnotify.tools.doctor;

import java.util.HexFormat;

/** Whether a standby keeps up, and could keep a slot. */
record StandbyChecks(ServerState server, Catalog catalog, Findings report) {
    void run(boolean decodes) {
        report.attempt("replay-paused", this::replay);
        report.attempt("not-streaming", this::streaming);
        if (decodes && server.major() >= 16) {
            report.attempt("standby-feedback", this::decoding);
        } else if (decodes) {
            report.accept(
                    Finding.warning(
                            "standby-version",
                            "A standby can decode only from version 16.",
                            Step.manual(
                                    "Give the primary's URL too (--primary, database.primary.url), and walnotify decodes there.")));
        }
    }

    private void replay() {
        if (catalog.isTrue("pg_is_wal_replay_paused()")) {
            report.accept(Finding.failure(
                    "replay-paused",
                    "Replay is paused, and notifications wait for it.",
                    Step.sql("SELECT pg_wal_replay_resume()")));
        }
        if (server.number("recovery_min_apply_delay") > 0) {
            report.accept(Finding.warning(
                    "replay-delay",
                    "recovery_min_apply_delay holds each notification back for "
                            + server.setting("recovery_min_apply_delay") + " ms.",
                    Step.manual("Use another standby, unless this one can do without its delay:"),
                    Step.set("recovery_min_apply_delay", "0"),
                    Step.RELOAD));
        }
    }

    private void streaming() {
        if (catalog.isTrue(
                "NOT EXISTS (SELECT FROM pg_stat_wal_receiver WHERE coalesce(status, 'streaming') = 'streaming')")) {
            report.accept(Finding.warning(
                    "not-streaming",
                    "This standby is not streaming from a primary, so notifications come late or never.",
                    Step.manual("The server's log has the cause. Check that the primary runs, and primary_conninfo.")));
        }
    }

    private void decoding() {
        if (!server.isOn("hot_standby_feedback")) {
            report.accept(Finding.warning(
                            "standby-feedback",
                            "hot_standby_feedback is off, so a vacuum on the primary can invalidate a slot here, and walnotify makes none.",
                            Step.set("hot_standby_feedback", "on"),
                            Step.RELOAD)
                    .failingIf(!server.slots().isEmpty()));
        }
        if (server.setting("primary_slot_name").isEmpty()) {
            // Not a name that another standby is given too.
            String name = "standby_"
                    + HexFormat.of()
                            .toHexDigits(server.url().hosts().get(0).toString().hashCode());
            report.accept(Finding.warning(
                    "standby-slot",
                    "primary_slot_name is empty, so a vacuum while this standby is disconnected can invalidate a slot here.",
                    Step.sql("SELECT pg_create_physical_replication_slot('" + name + "', true)")
                            .onThePrimary(),
                    Step.set("primary_slot_name", name),
                    Step.RELOAD));
        }
        if (!catalog.isTrue("has_function_privilege('pg_log_standby_snapshot()', 'EXECUTE')")) {
            String role = Quoting.identifier(server.url().user());
            report.accept(Finding.warning(
                    "standby-snapshot",
                    "Role " + role
                            + " may not call pg_log_standby_snapshot(), so a new slot here waits until the primary writes.",
                    Step.sql("GRANT EXECUTE ON FUNCTION pg_log_standby_snapshot() TO " + role)
                            .onThePrimary()));
        }
    }
}
