package io.walnotify.cli;

import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.connect.ConnectorSettings;
import io.walnotify.tools.settings.WorkerSettings;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "topic",
        sortOptions = false,
        description = "Print the Kafka topic of each channel, so that topics and ACLs can be made ahead.")
final class TopicCommand implements Runnable {
    @Spec
    CommandSpec spec;

    @Parameters(
            paramLabel = "CHANNEL",
            arity = "1..*",
            converter = Converters.ChannelName.class,
            description = "A channel, spelled as pg_notify takes it.")
    List<String> channels;

    @Option(
            names = "--file",
            paramLabel = "FILE",
            description = "The connector's JSON, or a properties file, for its prefix, routes and filters.")
    @Nullable
    Path file;

    @Option(
            names = "--set",
            paramLabel = "KEY=VALUE",
            description = "A setting that overrides the file's, such as topic.prefix. It may be repeated.")
    Map<String, String> overrides = new HashMap<>();

    @Override
    public void run() {
        Map<String, String> settings = WorkerSettings.readTopicSettings(file, overrides, System.getenv());
        List<String> topics = channels.stream()
                .map(channel -> ConnectorSettings.topic(settings, channel)
                        .orElseThrow(() -> new WalNotifyException(
                                WalNotifyException.Kind.OTHER,
                                "Channel " + Printable.quote(channel)
                                        + " has no topic, since channel.include or channel.exclude leaves it out.")))
                .toList();
        topics.forEach(spec.commandLine().getOut()::println);
    }
}
