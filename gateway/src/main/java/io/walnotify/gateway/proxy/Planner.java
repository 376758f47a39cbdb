package io.walnotify.gateway.proxy;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.gateway.net.SessionParameters;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.FrontendMessage;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.proxy.Plan.Form;
import io.walnotify.gateway.sql.Call;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.Command.Span;
import io.walnotify.gateway.sql.Rewrite;
import io.walnotify.gateway.sql.Script;
import io.walnotify.hub.Footprint;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** Decides what the server is sent in place of a client's SQL. It does no I/O. */
final class Planner {
    /** A cursor that does not exist. To use it is how a LISTEN is made to fail in the server, with all that follows from that. */
    static final String NO_SUCH_PORTAL = "walnotify: the feed is down";

    /** Holds the channels for a prepared statement that reads them. */
    static final String CHANNELS_SETTING = "walnotify.channels";

    /** What {@code walnotify.pg_listening_channels} does, for a database in which nothing need be installed. */
    private static final String CHANNELS_WITHOUT_SCHEMA = """
            pg_catalog.unnest((SELECT served OPERATOR(pg_catalog.||) ARRAY(\
            SELECT name FROM pg_catalog.pg_listening_channels() AS name WHERE name OPERATOR(pg_catalog.<>) ALL (served)) \
            FROM (SELECT ARRAY(SELECT pg_catalog.convert_from(pg_catalog.decode(hex, 'hex'), 'UTF8') \
            FROM pg_catalog.string_to_table(%s, ',') AS hex)) AS gateway (served)))""";

    record Planned(Message message, Plan plan) {}

    private final SessionParameters parameters;
    private final ProxyOptions options;
    private final Listening listening;
    private final LongConsumer reserve;

    /** {@code reserve} is told the bytes of heap before they are taken. */
    Planner(SessionParameters parameters, ProxyOptions options, Listening listening, LongConsumer reserve) {
        this.parameters = parameters;
        this.options = options;
        this.listening = listening;
        this.reserve = reserve;
    }

    /**
     * A Query runs once, so its text can hold what is true now.
     *
     * @param resolve gives what an EXECUTE runs
     */
    Planned query(FrontendMessage.Query query, Script script, boolean refuseListen, UnaryOperator<Command> resolve) {
        Map<Integer, String> channels = script.readsChannels() ? channelsRead(script, resolve) : Map.of();
        return plan(query, script, refuseListen, index -> channels.getOrDefault(index, "''"));
    }

    /**
     * A prepared statement may run at any later time, so its text holds nothing that can change. The server refuses
     * one of several statements.
     */
    Planned parse(FrontendMessage.Parse parse, Script script) {
        String channels = "pg_catalog.current_setting('" + CHANNELS_SETTING + "', true)";
        return script.count() > 1
                ? new Planned(parse.frame(), Plan.PLAIN)
                : plan(parse, script, false, index -> channels);
    }

    /** The argument of {@code walnotify.pg_listening_channels}: hex, which no setting or encoding can make into SQL. */
    String literal(Set<String> channels) {
        StringBuilder literal = new StringBuilder("'");
        for (String channel : channels) {
            String hex = HexFormat.of().formatHex(channel.getBytes(UTF_8));
            reserve.accept(3L * (hex.length() + 1));
            literal.append(literal.length() > 1 ? "," : "").append(hex);
        }
        return literal.append('\'').toString();
    }

    /**
     * The channels at each statement that reads them, found by trying the earlier ones on a copy. If one of those fails,
     * the later ones never run.
     */
    private Map<Integer, String> channelsRead(Script script, UnaryOperator<Command> resolve) {
        reserve.accept(listening.footprint() / 4);
        Set<String> channels = new LinkedHashSet<>(listening.subscription().channels());
        Transaction trial = listening
                .transaction()
                .fork(changes -> Listening.deltaOf(changes).applyTo(channels));
        Map<Integer, String> literals = new HashMap<>();
        long length = 0;
        for (Script.Step step : script.steps()) {
            if (!trial.completed(resolve.apply(step.command()))) {
                break;
            }
            if (Command.Calling.readsChannels(step.command())) {
                String literal = literal(channels);
                length += literal.length();
                requireRoom(length);
                literals.put(step.index(), literal);
            }
        }
        return literals;
    }

    private Planned plan(FrontendMessage.Sql sql, Script script, boolean refuseListen, IntFunction<String> channelsAt) {
        Message message = sql.frame();
        if (script.steps().isEmpty()) {
            return new Planned(message, Plan.PLAIN);
        }
        Rewrite rewrite = new Rewrite(message.body(), sql.start(), parameters.encoding());
        NotifyRoute route = options.routeOn(parameters);
        Map<Integer, Plan.Step> steps = new HashMap<>();
        for (Script.Step step : script.steps()) {
            Form form = Form.AS_WRITTEN;
            if (step.command() instanceof Command.Subscribe subscribe && subscribe.listens()) {
                form = refuseListen ? Form.REFUSED : options.listensOnServer(parameters) ? form : Form.AS_UNLISTEN;
                if (form == Form.REFUSED) {
                    rewrite.replace(step.span(), "CLOSE \"" + NO_SUCH_PORTAL + '"');
                } else if (form == Form.AS_UNLISTEN) {
                    subscribe
                            .keywords()
                            .forEach(at -> rewrite.replace(new Span(at, at + "LISTEN".length()), "UNLISTEN"));
                }
            } else if (step.command() instanceof Command.Notify notify && !(route instanceof NotifyRoute.Server)) {
                // The payload stays as it was written, for the server to read.
                String schema = route instanceof NotifyRoute.Primary ? "walnotify_forward" : "walnotify";
                rewrite.replace(
                        notify.head(), "CALL " + schema + ".notify_statement(" + literal(Set.of(notify.channel())));
                rewrite.replace(new Span(notify.end(), notify.end()), ")");
            } else if (step.command() instanceof Command.Calling calling) {
                for (Call call : calling.calls()) {
                    rewrite.replace(call.span(), replacement(call, () -> channelsAt.apply(step.index())));
                    requireRoom(rewrite.length());
                }
            } else if (step.command() instanceof Command.ShowReadOnly && parameters.hidesStandby()) {
                rewrite.replace(step.span(), "SELECT 'off'::pg_catalog.text AS transaction_read_only");
            }
            steps.put(step.index(), new Plan.Step(step.command(), form));
        }
        reserve.accept(rewrite.isChanged() ? Footprint.ofArray(rewrite.length()) : 0);
        byte[] body = rewrite.result();
        return new Planned(
                new Message(message.type(), body, body.length),
                new Plan(steps, rewrite.positions(), script.footprint()));
    }

    private String replacement(Call call, Supplier<String> channels) {
        return switch (call.function()) {
            case PG_NOTIFY -> "walnotify_forward.pg_notify('pg_notify', ";
            case PG_CATALOG_PG_NOTIFY -> "walnotify_forward.pg_notify('pg_catalog.pg_notify', ";
            case WALNOTIFY_NOTIFY -> "walnotify_forward.notify(";
            case PG_LISTENING_CHANNELS ->
                options.hear().wal()
                        ? "walnotify.pg_listening_channels(" + channels.get() + ")"
                        : CHANNELS_WITHOUT_SCHEMA.formatted(channels.get())
                                + (call.namesColumn() ? " AS pg_listening_channels" : "");
        };
    }

    private void requireRoom(long length) {
        if (length > 2L * options.maxMessage()) {
            throw new Refusal(
                    Cause.LIMIT_EXCEEDED,
                    "with the list of channels and its other replacements put in, the query is too long (--max-message)");
        }
    }
}
