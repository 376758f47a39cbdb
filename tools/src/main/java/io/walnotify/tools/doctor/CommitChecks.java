package io.walnotify.tools.doctor;

import io.walnotify.Printable;
import io.walnotify.reader.SynchronousStandbyNames;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Checks a primary for what delays commits, and for transactions that stay open. */
record CommitChecks(ServerState server, Catalog catalog, Findings report) {
    private static final String STANDBY_NAMES = "synchronous_standby_names";

    private record Open(int pid, String database, long seconds) {}

    private record Prepared(String gid, String database, long seconds) {}

    void run(Duration maxAge) {
        report.attempt("synchronous-standby", this::synchronousStandbys);
        report.attempt("asynchronous-commit", this::asynchronousCommit);
        report.attempt("open-transaction", () -> openTransactions(maxAge));
        report.attempt("prepared-transaction", () -> preparedTransactions(maxAge));
    }

    private void asynchronousCommit() {

        // A setting of this role's own says nothing about the writers.
        if (catalog.isTrue("""
                EXISTS (SELECT FROM pg_settings WHERE name = 'synchronous_commit' AND setting = 'off'
                        AND source NOT IN ('user', 'database user', 'client'))""")) {
            report.accept(Finding.warning(
                    "asynchronous-commit",
                    "synchronous_commit is off, so each notification waits for the WAL writer, for up to three times wal_writer_delay.",
                    Step.sql("ALTER DATABASE " + Quoting.identifier(server.url().database())
                            + " SET synchronous_commit = on")));
        }
    }

    private void synchronousStandbys() {
        String setting = server.setting(STANDBY_NAMES);
        String reader = server.url().property("ApplicationName").orElse("walnotify");
        List<String> standbys = server.standbyNames();
        if (SynchronousStandbyNames.matches(setting, reader)) {
            Optional<String> named = SynchronousStandbyNames.without(setting, reader, standbys);
            String problem = STANDBY_NAMES + " is " + Printable.quote(setting)
                    + ", which would count the reader as a standby, so it refuses to stream.";
            report.accept(named.map(value -> Finding.failure(
                            "synchronous-reader",
                            problem,
                            Step.manual("Add any standby that is not connected just now."),
                            Step.set(STANDBY_NAMES, value),
                            Step.RELOAD))
                    .orElseGet(() -> Finding.failure(
                            "synchronous-reader",
                            problem,
                            Step.manual("List the real standbys there by name, and reload."))));
        } else if (!setting.isBlank()
                && standbys.stream().noneMatch(name -> SynchronousStandbyNames.matches(setting, name))) {
            report.accept(Finding.failure(
                    "synchronous-standby",
                    "No standby in " + STANDBY_NAMES + " is connected, so commits and their notifications wait.",
                    Step.manual("Start one. Only if commits may do without a synchronous standby:"),
                    Step.set(STANDBY_NAMES, ""),
                    Step.RELOAD));
        }
    }

    private void openTransactions(Duration maxAge) {
        if (!catalog.isTrue("pg_has_role('pg_read_all_stats', 'USAGE')")) {
            report.accept(Finding.skipped(
                    "open-transaction", "how old other roles' transactions are", server, "pg_read_all_stats"));
            return;
        }
        for (Open open : catalog.rows(Open.class, """
                SELECT pid, coalesce(datname, '') AS database, extract(epoch FROM now() - xact_start)::bigint AS seconds
                FROM pg_stat_activity WHERE backend_xid IS NOT NULL AND xact_start < now() - interval '%s s'
                ORDER BY xact_start""".formatted(maxAge.toSeconds()))) {
            report.accept(Finding.warning(
                    "open-transaction",
                    describeBlocking("The write transaction of process " + open.pid(), open.database(), open.seconds()),
                    Step.manual("Let it finish. Only if its work may be rolled back:"),
                    Step.sql("SELECT pg_terminate_backend(" + open.pid() + ")")));
        }
    }

    private void preparedTransactions(Duration maxAge) {
        for (Prepared prepared : catalog.rows(Prepared.class, """
                SELECT gid, database, extract(epoch FROM now() - prepared)::bigint AS seconds
                FROM pg_prepared_xacts WHERE prepared < now() - interval '%s s' ORDER BY prepared""".formatted(maxAge.toSeconds()))) {
            report.accept(Finding.warning(
                    "prepared-transaction",
                    describeBlocking(
                            "Prepared transaction " + Printable.quote(prepared.gid()),
                            prepared.database(),
                            prepared.seconds()),
                    Step.manual(
                            "Have its coordinator finish it. Only if it is known to have failed, run this in its database:"),
                    Step.sql("ROLLBACK PREPARED " + Quoting.literal(prepared.gid()))));
        }
    }

    private static String describeBlocking(String transaction, String database, long seconds) {
        return transaction + " in database " + Printable.quote(database) + " has been open for " + seconds
                + " s. Until it ends no slot frees WAL, and no new slot is ready.";
    }
}
