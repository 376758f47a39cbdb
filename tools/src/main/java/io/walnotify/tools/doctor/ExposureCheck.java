package io.walnotify.tools.doctor;

import io.walnotify.Printable;
import io.walnotify.reader.RuleTable;
import java.util.Collections;
import java.util.List;
import java.util.Set;

/** Says where a protected channel can be heard without a grant. */
final class ExposureCheck {
    private static final String CHECK = "channel-exposed";

    private static final String REPLICATORS = """
            SELECT quote_ident(rolname) FROM pg_roles
            WHERE rolreplication AND rolcanlogin AND NOT rolsuper AND rolname <> current_user
              AND has_database_privilege(oid, current_database(), 'CONNECT') ORDER BY 1 LIMIT 20""";

    private ExposureCheck() {}

    static void run(Catalog catalog, Findings report) {
        Set<String> protections =
                catalog.run(session -> RuleTable.read(session, null)).table().protections();
        if (protections.isEmpty()) {
            return;
        }
        String channels = "protected channels such as " + Printable.quote(Collections.min(protections));
        if (!catalog.isTrue("EXISTS (SELECT FROM pg_settings WHERE name = 'walnotify.capture')")) {
            report.accept(
                    Finding.warning(
                            CHECK,
                            "Whoever can connect to the primary itself can hear stock NOTIFY on " + channels
                                    + ", since the module is not loaded.",
                            Step.manual(
                                    "Load the module on the primary, admit only gateways there, or send on those channels through walnotify.notify().")));
        }
        List<String> replicators = catalog.column(REPLICATORS);
        if (!replicators.isEmpty()) {
            report.accept(Finding.warning(
                    CHECK,
                    "These roles have REPLICATION, so they can read " + channels + " in the WAL: "
                            + Printable.escape(String.join(", ", replicators)) + ".",
                    Step.manual("Revoke CONNECT on this database from those that are not to read them.")));
        }
    }
}
