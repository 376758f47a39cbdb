package io.walnotify.gateway.session;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.gateway.feed.Listener;
import io.walnotify.gateway.session.Plan.Form;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.Command.Span;
import io.walnotify.gateway.sql.Rewrite;
import io.walnotify.gateway.sql.Script;
import io.walnotify.gateway.wire.Cause;
import io.walnotify.gateway.wire.Message;
import io.walnotify.gateway.wire.Refusal;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/** Decides what the server is sent in place of a client's SQL. It does no I/O. */
final class Planner {
    /** A cursor that does not exist. To use it is how a LISTEN is made to fail in the server, with all that follows from that. */
    static final String NO_SUCH_PORTAL = "walnotify: the feed is down";

    /** Holds the channels for a prepared statement that reads them. */
    static final String CHANNELS_SETTING = "walnotify.channels";

    record Planned(Message message, Plan plan) {}

    private final Parameters parameters;
    private final Listener listener;
    private final Transaction transaction;
    private final int maxMessage;

    Planner(Parameters parameters, Listener listener, Transaction transaction, int maxMessage) {
        this.parameters = parameters;
        this.listener = listener;
        this.transaction = transaction;
        this.maxMessage = maxMessage;
    }

    /**
     * A Query runs once, so its text can hold what is true now. The channels at each statement are found by trying the
     * earlier ones on a copy: if one of them fails, the later ones never run.
     *
     * @param resolve gives what an EXECUTE runs
     */
    Planned query(Message query, Script script, UnaryOperator<Command> resolve) {
        if (!script.has(Command.ReadChannels.class)) {
            return plan(query, 0, script, listener.outage() != null, command -> "");
        }
        Set<String> channels = new LinkedHashSet<>(listener.channels());
        Transaction trial =
                transaction.fork(changes -> ChannelDelta.of(changes, channels).applyTo(channels));
        return plan(query, 0, script, listener.outage() != null, command -> {
            trial.completed(resolve.apply(command));
            return command instanceof Command.ReadChannels ? literal(channels) : "";
        });
    }

    /**
     * A prepared statement may run at any later time, so its text holds nothing that can change. The server refuses
     * one of several statements.
     */
    Planned parse(Message parse, int start, Script script) {
        String channels = "pg_catalog.current_setting('" + CHANNELS_SETTING + "', true)";
        return script.count() > 1
                ? new Planned(parse, Plan.PLAIN)
                : plan(parse, start, script, false, command -> channels);
    }

    /** The argument of {@code walnotify.pg_listening_channels}: hex, which no setting or encoding can make into SQL. */
    static String literal(Set<String> channels) {
        return channels.stream()
                .map(name -> HexFormat.of().formatHex(name.getBytes(UTF_8)))
                .collect(Collectors.joining(",", "'", "'"));
    }

    private Planned plan(
            Message message, int start, Script script, boolean refuseListen, Function<Command, String> channelsAt) {
        if (script.steps().isEmpty()) {
            return new Planned(message, Plan.PLAIN);
        }
        Rewrite rewrite =
                new Rewrite(message.body(), start, parameters.dialect().client());
        Map<Integer, Plan.Step> steps = new HashMap<>();
        for (Script.Step step : script.steps()) {
            String channels = channelsAt.apply(step.command());
            Form form = Form.AS_WRITTEN;
            if (step.command() instanceof Command.Subscribe subscribe && subscribe.listens()) {
                form = refuseListen ? Form.REFUSED : parameters.hearsStock() ? form : Form.DISGUISED;
                if (form == Form.REFUSED) {
                    rewrite.replace(step.span(), "CLOSE \"" + NO_SUCH_PORTAL + '"');
                } else if (form == Form.DISGUISED) {
                    subscribe
                            .keywords()
                            .forEach(at -> rewrite.replace(new Span(at, at + "LISTEN".length()), "UNLISTEN"));
                }
            } else if (step.command() instanceof Command.Notify notify && parameters.notifiesViaWal()) {
                // The payload stays as it was written, for the server to read.
                rewrite.replace(notify.head(), "CALL walnotify.notify_statement(" + literal(Set.of(notify.channel())));
                rewrite.replace(new Span(notify.end(), notify.end()), ")");
            } else if (step.command() instanceof Command.ReadChannels read) {
                for (Span call : read.calls()) {
                    rewrite.replace(call, "walnotify.pg_listening_channels(" + channels + ")");
                    requireRoom(rewrite);
                }
            }
            steps.put(step.index(), new Plan.Step(step.command(), form));
        }
        byte[] body = rewrite.result();
        return new Planned(new Message(message.type(), body, body.length), new Plan(steps, rewrite.positions()));
    }

    private void requireRoom(Rewrite rewrite) {
        if (rewrite.length() > 2L * maxMessage) {
            throw new Refusal(
                    Cause.LIMIT_EXCEEDED, "with the list of channels put in, the query is too long (--max-message)");
        }
    }
}
