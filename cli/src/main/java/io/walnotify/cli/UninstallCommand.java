package io.walnotify.cli;

import io.walnotify.schema.Installer;
import io.walnotify.schema.ServerModule;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "uninstall",
        description = {
            "Remove what install made.",
            "It refuses while the database has slots that may need the publication. It cannot see slots on standbys."
        })
final class UninstallCommand implements Runnable {
    @Spec
    CommandSpec spec;

    @Mixin
    DatabaseOptions database;

    @Option(
            names = "--force",
            description = "Go ahead although there are pgoutput or walnotify slots, because none is walnotify's.")
    boolean force;

    @Option(names = "--module", description = "Remove only what install --module added.")
    boolean module;

    @Override
    public void run() {
        if (module) {
            spec.commandLine()
                    .getOut()
                    .println((ServerModule.uninstall(database.url)
                                    ? "Removed the module from "
                                    : "The module is not set up in ")
                            + database.url);
            return;
        }
        boolean removed = Installer.uninstall(database.url, force);
        spec.commandLine()
                .getOut()
                .println((removed ? "Removed walnotify from " : "walnotify is not installed in ") + database.url);
    }
}
