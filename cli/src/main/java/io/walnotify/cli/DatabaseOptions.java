package io.walnotify.cli;

import io.walnotify.DatabaseUrl;
import java.nio.file.Path;
import picocli.CommandLine.Option;

/** The {@code --db} option. */
final class DatabaseOptions {
    @Option(
            names = "--db",
            paramLabel = "URL",
            defaultValue = "postgresql://",
            description = "The database, as postgresql://... or jdbc:postgresql://... "
                    + "What it leaves out comes from the PG* variables and ~/.pgpass.")
    DatabaseUrl url;

    /** pgjdbc looks in the account's home folder, where libpq goes by $HOME. */
    static void findPasswordFile() {
        String home = System.getenv("HOME");
        if (home != null && System.getenv("PGPASSFILE") == null) {
            System.setProperty(
                    "org.postgresql.pgpassfile", Path.of(home, ".pgpass").toString());
        }
    }
}
