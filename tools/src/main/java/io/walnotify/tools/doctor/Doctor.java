package io.walnotify.tools.doctor;

import io.walnotify.DatabaseUrl;
import java.time.Duration;
import java.util.Optional;

/** Runs every check that applies to a server. */
public final class Doctor {
    private Doctor() {}

    /** Throws only if the server cannot be examined at all. */
    public static DoctorReport examine(DatabaseUrl url, Duration maxTransactionAge) {
        try (Catalog catalog = new Catalog(url)) {
            ServerState server = ServerState.read(catalog);
            Findings findings = new Findings();
            new DecodingChecks(server, findings).run();
            new InstallationChecks(server, catalog, findings).run();
            new SlotChecks(server, catalog, findings).run();
            findings.attempt("failover-slot", new FailoverChecks(server, findings)::run);
            if (server.standby()) {
                new StandbyChecks(server, catalog, findings).run();
            } else {
                new CommitChecks(server, catalog, findings).run(maxTransactionAge);
            }
            Optional<Platform> platform = Platform.detect(catalog);
            platform.flatMap(Platform::slotRisk).ifPresent(findings::accept);
            return new DoctorReport(
                    server,
                    platform.orElse(null),
                    findings.sorted().stream()
                            .map(finding -> platform.map(found -> new PlatformFixes(found, server).adapt(finding))
                                    .orElse(finding))
                            .toList());
        }
    }
}
