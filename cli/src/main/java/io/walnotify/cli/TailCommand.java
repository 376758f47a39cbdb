package io.walnotify.cli;

import io.walnotify.Event;
import io.walnotify.Gap;
import io.walnotify.Notification;
import io.walnotify.Printable;
import io.walnotify.Rejection;
import io.walnotify.hub.channels.ChannelPattern;
import io.walnotify.reader.RuleTable;
import io.walnotify.replay.NotificationStream;
import io.walnotify.replay.StreamOptions;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(name = "tail", description = "Print notifications as they commit, from a temporary slot.")
final class TailCommand implements Callable<Integer> {
    private static final Logger LOG = LoggerFactory.getLogger(TailCommand.class);

    @Spec
    CommandSpec spec;

    @Mixin
    DatabaseOptions database;

    @Mixin
    PrimaryOption primary;

    @Option(names = "--channel", paramLabel = "C", description = "Print only this channel. It may be repeated.")
    Set<String> channels = new HashSet<>();

    @Option(
            names = "--match",
            paramLabel = "exact|pattern",
            defaultValue = "exact",
            converter = Converters.Matching.class,
            description =
                    "With pattern, --channel takes * for any characters, ? for one, and \\ before a literal one. Default: exact.")
    Converters.Match match;

    @Option(names = "--json", description = "Print JSON Lines with every field.")
    boolean json;

    private final List<ChannelPattern> patterns = new ArrayList<>();

    @Override
    public Integer call() throws InterruptedException {
        try {
            channels.stream()
                    .filter(any -> match == Converters.Match.PATTERN)
                    .map(ChannelPattern::new)
                    .forEach(patterns::add);
        } catch (IllegalArgumentException e) {
            throw new ParameterException(spec.commandLine(), "--channel is too long: " + e.getMessage(), e);
        }
        PrintWriter out = spec.commandLine().getOut();
        try (NotificationStream stream =
                NotificationStream.open(StreamOptions.temporary(database.url).withPrimary(primary.url))) {
            Runtime.getRuntime().addShutdownHook(new Thread(stream::close));
            // checkError() flushes, and is true once the reader of a pipe has gone.
            while (!out.checkError()) {
                for (Event event : stream.poll(Duration.ofSeconds(1))) {
                    print(event, out);
                }
            }
        }
        return ExitCode.OK;
    }

    private void print(Event event, PrintWriter out) {
        if (event instanceof Notification notification && isWanted(notification.channel())) {
            out.append(json ? OutputFormat.json(notification) : OutputFormat.text(notification))
                    .append('\n');
        } else if (event instanceof Gap gap && isWanted(gap.channel())) {
            LOG.warn(
                    "Notifications on {} may be missing: {}",
                    Printable.quote(gap.channel()),
                    Printable.escape(gap.reason()));
        } else if (event instanceof Rejection rejection) {
            LOG.warn(
                    "Record {} is malformed: {}. It starts: {}",
                    rejection.id(),
                    rejection.reason(),
                    rejection.excerpt());
        }
    }

    private boolean isWanted(String channel) {
        if (channel.equals(RuleTable.CHANNEL)) {
            return false;
        }
        return patterns.isEmpty()
                ? channels.isEmpty() || channels.contains(channel)
                : patterns.stream().anyMatch(pattern -> pattern.matches(channel));
    }
}
