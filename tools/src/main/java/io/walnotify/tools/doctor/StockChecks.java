package io.walnotify.tools.doctor;

import io.walnotify.reader.Pooler;
import io.walnotify.schema.ServerModule;

/** What a gateway needs in order to hear stock NOTIFY, which is little more than a login. */
record StockChecks(ServerState server, Catalog catalog, Findings report) {
    private static final String FORBIDDEN = """
            SELECT oid::regprocedure FROM pg_proc
            WHERE pronamespace = 'pg_catalog'::regnamespace AND NOT has_function_privilege(oid, 'EXECUTE')
              AND proname IN ('pg_notify', 'pg_postmaster_start_time', 'pg_control_system', 'pg_control_checkpoint', 'pg_control_recovery',
                  'pg_current_wal_insert_lsn', 'pg_current_wal_flush_lsn', 'pg_last_wal_replay_lsn', 'pg_walfile_name')
            ORDER BY proname""";

    void run(boolean hearsWal) {
        report.attempt("stock-privilege", this::privileges);
        report.attempt("stock-pooler", this::pooler);
        report.attempt("stock-queue", this::queue);
        if (!hearsWal) {
            report.attempt("stock-shadow", this::shadow);
            report.attempt("stock-capture", this::capture);
        }
    }

    private void privileges() {
        String role = Quoting.identifier(server.url().user());
        for (String function : catalog.column(FORBIDDEN)) {
            report.accept(Finding.failure(
                    "stock-privilege",
                    "Role " + role + " may not call " + function + ", which the gateway needs.",
                    Step.sql("GRANT EXECUTE ON FUNCTION pg_catalog." + function + " TO " + role)
                            .onThePrimary()));
        }
    }

    private void pooler() {
        if (catalog.run(Pooler::isBehind)) {
            report.accept(Finding.warning(
                    "stock-pooler",
                    "This URL leads to a pooler. In transaction mode, it does not pass on what the gateway listens to.",
                    Step.manual("Give the gateway the server's own address, and the pooler's with --server.")));
        }
    }

    private void queue() {
        if (!server.standby() && catalog.isTrue("pg_notification_queue_usage() > 0.5")) {
            report.accept(Finding.warning(
                    "stock-queue",
                    "The server's notification queue is over half full. When it is full, every NOTIFY fails.",
                    Step.manual(
                            "The server's log names the session that listens and stays in a transaction. End it.")));
        }
    }

    private void capture() {
        if (catalog.run(ServerModule::read).bypassesStockQueue()) {
            report.accept(Finding.failure(
                    "stock-capture",
                    "With walnotify.capture = wal, NOTIFY goes through the WAL, which --hear stock does not hear.",
                    Step.manual("Start the gateway without --hear.")));
        }
    }

    private void shadow() {
        if (catalog.isTrue("to_regnamespace('walnotify_shadow') IS NOT NULL")) {
            report.accept(Finding.failure(
                    "stock-shadow",
                    "The shadow sends calls of pg_notify through the WAL, which --hear stock does not hear.",
                    Step.manual("Start the gateway without --hear.")));
        }
    }
}
