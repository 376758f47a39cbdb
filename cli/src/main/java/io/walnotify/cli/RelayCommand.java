package io.walnotify.cli;

import io.walnotify.cli.relay.Relay;
import java.util.Set;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "relay",
        description = "Copy stock NOTIFYs into the WAL. A second relay for a channel waits as a spare.")
final class RelayCommand implements Callable<Integer> {
    @Mixin
    DatabaseOptions database;

    @Option(
            names = "--channel",
            required = true,
            paramLabel = "C",
            converter = Converters.ChannelName.class,
            description = "A channel, spelled as pg_notify takes it. It may be repeated.")
    Set<String> channels;

    @Override
    public Integer call() throws InterruptedException {
        try (Termination termination = new Termination()) {
            new Relay(database.url, channels).run(termination::isRequested);
        }
        return 0;
    }
}
