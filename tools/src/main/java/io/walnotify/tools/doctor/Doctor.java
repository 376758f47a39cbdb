package io.walnotify.tools.doctor;

import io.walnotify.DatabaseUrl;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Runs every check that applies to a server. */
public final class Doctor {
    private Doctor() {}

    /** Throws only if the server cannot be examined at all. */
    public static DoctorReport examine(DatabaseUrl url, Duration maxTransactionAge) {
        try (Catalog catalog = new Catalog(url)) {
            ServerState server = ServerState.read(catalog);
            List<Finding> findings = new ArrayList<>();
            new DecodingChecks(server, findings::add).run();
            new InstallationChecks(server, catalog, findings::add).run();
            new SlotChecks(server, findings::add).run();
            new FailoverChecks(server, findings::add).run();
            if (server.standby()) {
                new StandbyChecks(server, catalog, findings::add).run();
            } else {
                new CommitChecks(server, catalog, findings::add).run(maxTransactionAge);
            }
            findings.sort(Comparator.comparing(Finding::level));
            return new DoctorReport(server, findings);
        }
    }
}
