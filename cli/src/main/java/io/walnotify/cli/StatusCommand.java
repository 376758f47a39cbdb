package io.walnotify.cli;

import io.walnotify.tools.doctor.SlotReport;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(name = "status", description = "Show each slot's lag, retained WAL and failover readiness.")
final class StatusCommand implements Runnable {
    @Spec
    CommandSpec spec;

    @Mixin
    DatabaseOptions database;

    @Option(names = "--json", description = "Print one JSON object.")
    boolean json;

    @Override
    public void run() {
        SlotReport report = SlotReport.read(database.url);
        spec.commandLine().getOut().println(json ? OutputFormat.json(report.json()) : report.text());
    }
}
