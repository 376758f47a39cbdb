package io.walnotify.tools.doctor;

import io.walnotify.Printable;
import io.walnotify.schema.Installation;
import io.walnotify.schema.Installer;
import io.walnotify.schema.Shadow;

/** What {@code install} made, and what may have been done to it since. */
record InstallationChecks(ServerState server, Catalog catalog, Findings report) {
    private static final String NOTIFY = """
            (SELECT p.oid FROM pg_proc AS p JOIN pg_namespace AS n ON n.oid = pronamespace
             WHERE nspname = 'walnotify' AND proname = 'notify' AND pronargs = 5 LIMIT 1)""";

    void run() {
        report.attempt("installation", this::installation);
        report.attempt("writer-privilege", this::writers);
        report.attempt("shadow-path", () -> {
            if (catalog.isTrue("to_regnamespace('walnotify_shadow') IS NOT NULL")) {
                shadow();
            }
        });
    }

    private void installation() {
        Installation installed = catalog.run(Installation::read);
        int version = installed.version().orElse(0);
        if (version > Installer.VERSION) {
            report.accept(Finding.failure(
                    "installation",
                    "The schema has version " + version + ", and this release knows only up to " + Installer.VERSION
                            + ".",
                    Step.manual("Use a newer walnotify.")));
        } else if (version == 0 || catalog.isTrue(NOTIFY + " IS NULL")) {
            report.accept(Finding.failure(
                    "installation", "walnotify.notify() is not installed in this database.", install("install")));
        } else if (!installed.publication()) {
            report.accept(Finding.failure(
                    "installation",
                    "The walnotify publication is missing, and no slot can be read without it.",
                    install("install")));
        } else if (version < Installer.VERSION) {
            report.accept(Finding.warning(
                    "installation",
                    "The schema has version " + version + ". It works, but "
                            + (version == 1
                                    ? "a gateway with --forward-notify and walnotify.publish() need"
                                    : "walnotify.publish() needs")
                            + " version " + Installer.VERSION + ".",
                    install("install")));
        }
        if (catalog.isTrue("EXISTS (SELECT FROM pg_publication_tables WHERE pubname = 'walnotify')")) {
            report.accept(Finding.failure(
                    "publication-tables",
                    "The walnotify publication has tables. It must be empty, or their rows are sent to every reader.",
                    Step.manual("Anything else that reads this publication needs its new name.")
                            .onThePrimary(),
                    Step.sql(
                                    "BEGIN; ALTER PUBLICATION walnotify RENAME TO walnotify_tables; CREATE PUBLICATION walnotify; COMMIT")
                            .onThePrimary()));
        }
    }

    private void writers() {
        for (String function : catalog.column("""
                SELECT oid::regprocedure FROM pg_proc
                WHERE proname = 'pg_logical_emit_message' AND pronamespace = 'pg_catalog'::regnamespace
                  AND proargtypes[2] = 'bytea'::regtype AND NOT has_function_privilege('public', oid, 'EXECUTE')
                  AND has_function_privilege('public', %s, 'EXECUTE')""".formatted(NOTIFY))) {
            report.accept(Finding.warning(
                    "writer-privilege",
                    "Any role may call walnotify.notify(), but it fails for those who may not call pg_logical_emit_message.",
                    Step.sql("GRANT EXECUTE ON FUNCTION pg_catalog." + function + " TO PUBLIC")
                            .onThePrimary()));
        }
    }

    private void shadow() {
        if (!catalog.isTrue("""
                EXISTS (SELECT FROM pg_db_role_setting AS s JOIN pg_database AS d ON d.oid = setdatabase, unnest(setconfig) AS c
                        WHERE datname = current_database() AND setrole = 0
                          AND c ~ '^search_path=.*walnotify_shadow.*pg_catalog')""")) {
            report.accept(Finding.failure(
                    "shadow-path",
                    "The shadow of pg_notify is not in the database's search_path, so calls go to stock NOTIFY without a word.",
                    install("install --shadow-pg-notify")));
        }
        if (catalog.isTrue("getdatabaseencoding() = 'SQL_ASCII'")) {
            report.accept(Finding.warning(
                    "shadow-encoding",
                    "In this SQL_ASCII database, the shadow of pg_notify fails each write that notifies text which is not UTF-8.",
                    Step.manual("Run a relay for the channels first, since pg_notify is then the stock one again.")
                            .onThePrimary(),
                    Step.sql("DROP SCHEMA walnotify_shadow CASCADE").onThePrimary()));
        }
        for (String miss : catalog.run(Shadow::permanentMisses)) {
            report.accept(Finding.warning(
                    "shadow-miss",
                    "The shadow of pg_notify does not catch this: " + Printable.escape(miss) + ".",
                    Step.manual("Have it call walnotify.notify(), or run a relay for its channels.")));
        }
    }

    private Step[] install(String command) {
        return new Step[] {
            Step.manual("Log in as the database's owner.").onThePrimary(),
            Step.walnotify(
                            command,
                            server.standby() ? "PRIMARY_URL" : server.url().withoutLogin())
                    .onThePrimary()
        };
    }
}
