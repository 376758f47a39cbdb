package io.walnotify.cli;

import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.schema.Installer;
import io.walnotify.schema.ServerModule;
import io.walnotify.schema.ServerSettings;
import io.walnotify.schema.Shadow;
import io.walnotify.tools.doctor.DebeziumCheck;
import java.io.PrintWriter;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "install",
        description = "Create walnotify.notify(), walnotify.publish() and the empty publication. It may be run again.")
final class InstallCommand implements Runnable {
    private static final String BESIDE_DEBEZIUM = "--beside-debezium";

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

    @Option(
            names = "--module",
            description =
                    "Also set the database up for the server module, which can capture NOTIFY itself. It needs a superuser.")
    boolean module;

    @Option(
            names = BESIDE_DEBEZIUM,
            description =
                    "Go on though Debezium reads the database. Have its connectors exclude walnotify's prefix first.")
    boolean besideDebezium;

    @Override
    public void run() {
        PrintWriter out = spec.commandLine().getOut();
        if (print) {
            out.print(Installer.script()
                    + (module ? '\n' + ServerModule.script() : "")
                    + (shadow ? '\n' + Shadow.script() : ""));
            out.flush();
            return;
        }
        if (!besideDebezium) {
            DebeziumCheck.requireNoneBeforeFirstInstall(database.url, BESIDE_DEBEZIUM);
        }
        boolean current = Installer.install(database.url).orElse(0) == Installer.VERSION;
        out.printf(
                "%s version %d of the walnotify schema in %s%n",
                current ? "Kept" : "Installed", Installer.VERSION, database.url);
        ServerSettings.read(database.url)
                .decodingProblem()
                .ifPresent(problem -> out.println(
                        "Warning: walnotify.notify() fails for now, and a gateway hears and forwards only stock NOTIFY. The server "
                                + problem));
        if (module || ServerModule.read(database.url).installed()) {
            installModule(out);
        }
        if (shadow) {
            printShadowReport(Shadow.install(database.url), out);
        }
    }

    /** Installing has made walnotify.notify() a PL/pgSQL function again, which works as well. */
    private void installModule(PrintWriter out) {
        try {
            ServerModule.install(database.url);
        } catch (WalNotifyException e) {
            if (module) {
                throw e;
            }
            out.println("Warning: walnotify.notify() and walnotify.publish() are no longer the module's. "
                    + e.getMessage());
            return;
        }
        ServerModule found = ServerModule.read(database.url);
        out.println("Set the database up for the module.");
        if (!found.preloaded()) {
            out.println(
                    "Warning: nothing is captured until walnotify is in shared_preload_libraries. 'walnotify doctor' gives the steps.");
        } else if (found.captureModes().isEmpty()) {
            out.println(
                    "To copy stock notifications to the WAL, run in it: ALTER DATABASE ... SET walnotify.capture = 'both'");
        }
    }

    private static void printShadowReport(Shadow.Report report, PrintWriter out) {
        out.println("In new sessions, unqualified pg_notify calls go through the WAL.");
        out.println(
                "Warning: Native listeners will stop hearing those calls, and get no error. Move them to a gateway or to Kafka.");
        out.println(
                "On a server that can load a library, 'install --module' with walnotify.capture = both keeps them hearing.");
        out.println("The database's search_path is " + Printable.escape(report.searchPath()));
        report.warnings().forEach(warning -> out.println("Warning: " + Printable.escape(warning)));
        out.println("These still use stock NOTIFY, and need a relay or a change:");
        report.misses().forEach(miss -> out.println("  - " + Printable.escape(miss)));
        out.println("  - any application that sends NOTIFY or pg_catalog.pg_notify, or sets its own search_path");
    }
}
