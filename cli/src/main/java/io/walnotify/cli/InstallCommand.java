package io.walnotify.cli;

import io.walnotify.Printable;
import io.walnotify.schema.Installer;
import io.walnotify.schema.ServerSettings;
import io.walnotify.schema.Shadow;
import java.io.PrintWriter;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(name = "install", description = "Create walnotify.notify() and the empty publication. It may be run again.")
final class InstallCommand implements Runnable {
    @Spec
    CommandSpec spec;

    @Mixin
    DatabaseOptions database;

    @Option(names = "--print", description = "Only print the SQL, for a migration tool.")
    boolean print;

    @Option(
            names = "--shadow-pg-notify",
            description = "Also send unqualified pg_notify calls through the WAL. Native listeners stop hearing them.")
    boolean shadow;

    @Override
    public void run() {
        PrintWriter out = spec.commandLine().getOut();
        if (print) {
            out.print(Installer.script() + (shadow ? '\n' + Shadow.script() : ""));
            out.flush();
            return;
        }
        boolean current = Installer.install(database.url).orElse(0) == Installer.VERSION;
        out.printf(
                "%s version %d of the walnotify schema in %s%n",
                current ? "Kept" : "Installed", Installer.VERSION, database.url);
        ServerSettings.read(database.url)
                .decodingProblem()
                .ifPresent(problem -> out.println(
                        "Warning: walnotify.notify() fails for now, and only a gateway's --hear stock and --forward-notify work. The server "
                                + problem));
        if (shadow) {
            printShadowReport(Shadow.install(database.url), out);
        }
    }

    private static void printShadowReport(Shadow.Report report, PrintWriter out) {
        out.println("In new sessions, unqualified pg_notify calls go through the WAL.");
        out.println("Native listeners will stop hearing those calls: move them to a gateway or to Kafka.");
        out.println("The database's search_path is " + Printable.escape(report.searchPath()));
        report.warnings().forEach(warning -> out.println("Warning: " + Printable.escape(warning)));
        out.println("These still use stock NOTIFY, and need a relay or a change:");
        report.misses().forEach(miss -> out.println("  - " + Printable.escape(miss)));
        out.println("  - any application that sends NOTIFY or pg_catalog.pg_notify, or sets its own search_path");
    }
}
