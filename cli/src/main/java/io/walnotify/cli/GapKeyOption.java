package io.walnotify.cli;

import io.walnotify.reader.GapKey;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The {@code --gap-key} option. */
final class GapKeyOption {
    @Option(
            names = "--gap-key",
            paramLabel = "FILE",
            description =
                    "A secret that relays and gateways share. A gateway disconnects listeners only for gap markers "
                            + "that a relay has signed with it, and warns them of others.")
    @Nullable
    Path file;

    @Nullable
    GapKey read() {
        return file == null ? null : GapKey.read(file);
    }
}
