package io.walnotify.tools.doctor;

import io.walnotify.DatabaseUrl;
import java.time.Duration;
import java.util.Optional;

/** Runs every check that applies to a server. */
public final class Doctor {
    private Doctor() {}

    /** What the server is to be used for. */
    public record Use(boolean wal, boolean stock) {
        public static final Use WAL = new Use(true, false);
    }

    /** Throws only if the server cannot be examined at all. */
    public static DoctorReport examine(DatabaseUrl url, Duration maxTransactionAge, Use use) {
        try (Catalog catalog = new Catalog(url)) {
            ServerState server = ServerState.read(catalog);
            Findings findings = new Findings();
            if (use.wal()) {
                checkWal(server, catalog, findings, maxTransactionAge);
            }
            if (use.stock()) {
                new StockChecks(server, catalog, findings).run(use.wal());
            }
            findings.attempt("channel-exposed", () -> ExposureCheck.run(catalog, findings));
            if (server.standby()) {
                new StandbyChecks(server, catalog, findings).run(use.wal());
            }
            Optional<Platform> platform = Platform.detect(catalog);
            platform.filter(found -> use.wal()).flatMap(Platform::slotRisk).ifPresent(findings::accept);
            return new DoctorReport(
                    server,
                    platform.orElse(null),
                    findings.sorted().stream()
                            .map(finding -> platform.map(found -> new PlatformFixes(found, server).adapt(finding))
                                    .orElse(finding))
                            .toList());
        }
    }

    private static void checkWal(ServerState server, Catalog catalog, Findings findings, Duration maxTransactionAge) {
        new DecodingChecks(server, findings).run();
        new InstallationChecks(server, catalog, findings).run();
        new SlotChecks(server, catalog, findings).run();
        findings.attempt("debezium", () -> DebeziumCheck.run(catalog, findings));
        findings.attempt("module-install", new ModuleChecks(server, catalog, findings)::run);
        findings.attempt("failover-slot", new FailoverChecks(server, findings)::run);
        if (!server.standby()) {
            new CommitChecks(server, catalog, findings).run(maxTransactionAge);
        }
    }
}
