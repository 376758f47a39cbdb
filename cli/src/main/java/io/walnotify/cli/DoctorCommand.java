package io.walnotify.cli;

import io.walnotify.hub.Hear;
import io.walnotify.tools.doctor.Doctor;
import io.walnotify.tools.doctor.DoctorReport;
import java.time.Duration;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "doctor",
        description = "Check a primary or a standby, and print how to fix what is wrong. It changes nothing.")
final class DoctorCommand implements Callable<Integer> {
    @Spec
    CommandSpec spec;

    @Mixin
    DatabaseOptions database;

    @Option(
            names = "--max-transaction-age",
            paramLabel = "SECONDS",
            defaultValue = "300",
            converter = Converters.Count.class,
            description = "Warn of write transactions that have been open for longer. Default: ${DEFAULT-VALUE}.")
    int maxTransactionAge;

    @Option(
            names = "--hear",
            paramLabel = "wal|stock|both",
            defaultValue = "wal",
            converter = Converters.Hearing.class,
            description =
                    "Check for a gateway with this option. A connector needs what wal does. Default: ${DEFAULT-VALUE}.")
    Hear hear;

    @Option(names = "--json", description = "Print one JSON object.")
    boolean json;

    @Override
    public Integer call() {
        DoctorReport report = Doctor.examine(
                database.url, Duration.ofSeconds(maxTransactionAge), new Doctor.Use(hear.wal(), hear.stock()));
        spec.commandLine().getOut().println(json ? OutputFormat.json(report.json()) : report.text());
        return report.failed() ? ExitCode.SOFTWARE : ExitCode.OK;
    }
}
