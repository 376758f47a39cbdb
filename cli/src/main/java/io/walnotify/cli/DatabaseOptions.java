package io.walnotify.cli;

import io.walnotify.DatabaseUrl;
import picocli.CommandLine.Option;

/** The {@code --db} option. */
final class DatabaseOptions {
    @Option(
            names = "--db",
            paramLabel = "URL",
            defaultValue = "postgresql://",
            description = "The database, as psql takes it or as jdbc:postgresql://... "
                    + "What it leaves out comes from its service, the PG* variables and ~/.pgpass.")
    DatabaseUrl url;
}
