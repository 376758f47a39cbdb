package io.walnotify.cli;

import io.walnotify.DatabaseUrl;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The {@code --primary} option. */
final class PrimaryOption {
    @Option(
            names = "--primary",
            paramLabel = "URL",
            description =
                    "The primary, if --db is a standby. A gateway hears and sends stock NOTIFY there. It lets a new slot start sooner, and is decoded "
                            + "instead if the standby cannot be. What it and the PG* variables leave out comes from --db.")
    @Nullable
    DatabaseUrl url;
}
