package io.walnotify.cli;

import io.walnotify.schema.Installer;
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

    @Override
    public void run() {
        PrintWriter out = spec.commandLine().getOut();
        if (print) {
            out.print(Installer.script());
            out.flush();
            return;
        }
        boolean current = Installer.install(database.url).orElse(0) == Installer.VERSION;
        out.printf(
                "%s version %d of the walnotify schema in %s%n",
                current ? "Kept" : "Installed", Installer.VERSION, database.url);
    }
}
