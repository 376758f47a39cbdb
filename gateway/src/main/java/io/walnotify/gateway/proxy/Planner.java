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
import io.walnotify.gateway.sql.ListenSettings;
import io.walnotify.gateway.sql.Rewrite;
import io.walnotify.gateway.sql.Script;
import io.walnotify.hub.Footprint;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** Decides what the server is sent in place of a client's SQL. It does no I/O. */
final class Planner {
    /** A cursor that does not exist. To use it is how a LISTEN is made to fail in the server, with all that follows from that. */
    static final String NO_SUCH_PORTAL = "walnotify: the feed is down";

    /** Holds the channels, or the value of a setting, for a prepared statement that reads them. */
    static final String CHANNELS_SETTING = "walnotify.channels";

    /**
     * The function that is called in place of {@code pg_listening_channels}, since nothing need be installed. Wherever the statement has the
     * one name it gets the other, and the result's columns get theirs back. So the call may stand anywhere.
     */
    static final String IN_PLACE_OF_CHANNELS = "string_to_table";

    /** Longer than any channel, and it cannot start inside one. */
    private static final String SEPARATOR = "'<" + "-".repeat(63) + ">'";

    private static final String CHANNELS = """
        pg_catalog.string_to_table((SELECT pg_catalog.array_to_string(served OPERATOR(pg_catalog.||) ARRAY(\
        SELECT name FROM pg_catalog.pg_listening_channels() AS name WHERE name OPERATOR(pg_catalog.<>) ALL (served) AND %3$s), %2$s) \
        FROM (SELECT ARRAY(SELECT pg_catalog.convert_from(pg_catalog.decode(hex, 'hex'), 'UTF8') \
        FROM pg_catalog.string_to_table(%1$s, ',') AS hex)) AS gateway (served)), %2$s)""";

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
        Map<Integer, String> shown = script.has(Command.ShowSetting.class) ? settingsShown(script) : Map.of();
        return plan(
                query,
                script,
                refuseListen,
                step -> (step.command() instanceof Command.ShowSetting ? shown : channels)
                        .getOrDefault(step.index(), "''"));
    }

    /**
     * A prepared statement may run at any later time, so its text holds nothing that can change. The server refuses
     * one of several statements.
     */
    Planned parse(FrontendMessage.Parse parse, Script script) {
        String channels = "pg_catalog.current_setting('" + CHANNELS_SETTING + "', true)";
        return script.count() > 1
                ? new Planned(parse.frame(), Plan.PLAIN)
                : plan(parse, script, false, step -> channels);
    }

    /** Names with commas between, as hex, which no setting or encoding can make into SQL. */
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
                String literal = literal(Listening.namesOf(channels));
                length += literal.length();
                requireRoom(length);
                literals.put(step.index(), literal);
            }
        }
        return literals;
    }

    private Map<Integer, String> settingsShown(Script script) {
        Transaction trial = listening.transaction().fork(changes -> {});
        Map<Integer, String> literals = new HashMap<>();
        for (Script.Step step : script.steps()) {
            trial.completed(step.command());
            if (step.command() instanceof Command.ShowSetting show) {
                literals.put(step.index(), literalOf(trial.settings(), show));
            }
        }
        return literals;
    }

    String literalOf(ListenSettings settings, Command.ShowSetting show) {
        return literal(Set.of(settings.valueOf(show.name()).replace("\0", "")));
    }

    /** {@code known} gives the SQL for what a statement reads of the gateway's own. */
    private Planned plan(
            FrontendMessage.Sql sql, Script script, boolean refuseListen, Function<Script.Step, String> known) {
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
                replace(notify, route, message.body(), rewrite);
            } else if (step.command() instanceof Command.Calling calling) {
                for (Call call : calling.calls()) {
                    rewrite.replace(call.span(), replacement(call, () -> known.apply(step)));
                    requireRoom(rewrite.length());
                }
            } else if (step.command() instanceof Command.ShowReadOnly && parameters.hidesStandby()) {
                rewrite.replace(step.span(), "SELECT 'off'::pg_catalog.text AS transaction_read_only");
            } else if (options.backend().pooler() != null) {
                keepFromBackend(step, known, rewrite);
            }
            steps.put(step.index(), new Plan.Step(step.command(), form));
        }
        reserve.accept(rewrite.isChanged() ? Footprint.ofArray(rewrite.length()) : 0);
        byte[] body = rewrite.result();
        return new Planned(
                new Message(message.type(), body, body.length),
                new Plan(steps, rewrite.positions(), script.footprint()));
    }

    /** The payload stays as it was written, for the server to read. */
    private void replace(Command.Notify notify, NotifyRoute route, byte[] text, Rewrite rewrite) {
        String channel = literal(Set.of(notify.channel()));
        Span end = new Span(notify.end(), notify.end());
        if (!(route instanceof NotifyRoute.Primary) || route.onPrimary() instanceof NotifyRoute.Server) {
            rewrite.replace(
                    notify.head(),
                    "CALL " + (route instanceof NotifyRoute.Primary ? "walnotify_forward" : "walnotify")
                            + ".notify_statement(" + channel);
            rewrite.replace(end, ")");
            return;
        }
        // Unlike that procedure, this has the WAL's limits, and goes through the WAL after a promotion too.
        String quote = "$walnotify";
        while (Script.mentions(quote, text, notify.head().end(), notify.end())) {
            quote += quote.substring(1);
        }
        rewrite.replace(
                notify.head(),
                "DO " + quote
                        + "$BEGIN PERFORM walnotify_forward.report('', 'w', pg_catalog.convert_from(pg_catalog.decode("
                        + channel + ", 'hex'), 'UTF8')");
        rewrite.replace(end, (notify.head().end() == notify.end() ? ", ''" : "") + ", NULL, NULL); END" + quote + "$");
    }

    /** The gateway alone keeps the {@link ListenSettings} of a pooled session. */
    private static void keepFromBackend(Script.Step step, Function<Script.Step, String> known, Rewrite rewrite) {
        if (step.command() instanceof Command.Assign assign && assign.name() != null && !assign.isComputed()) {
            rewrite.replace(step.span(), "RESET " + assign.name());
        } else if (step.command() instanceof Command.ShowSetting show) {
            rewrite.replace(
                    step.span(),
                    "SELECT pg_catalog.convert_from(pg_catalog.decode(" + known.apply(step) + ", 'hex'), 'UTF8') AS \""
                            + show.name() + '"');
        }
    }

    private String replacement(Call call, Supplier<String> channels) {
        boolean viaWal = options.route().onPrimary() instanceof NotifyRoute.WalWithCalls;
        return switch (call.function()) {
            case PG_NOTIFY -> viaWal ? "walnotify_forward.notify(" : "walnotify_forward.pg_notify('pg_notify', ";
            case PG_CATALOG_PG_NOTIFY ->
                viaWal ? "walnotify_forward.notify(" : "walnotify_forward.pg_notify('pg_catalog.pg_notify', ";
            case WALNOTIFY_NOTIFY -> "walnotify_forward.notify(";
            case WALNOTIFY_PUBLISH -> "walnotify_forward.publish(";
            case WALNOTIFY_PUBLISH_EVENT -> "walnotify_forward.publish_event(";
            // Those of a pooled backend are not the session's.
            case PG_LISTENING_CHANNELS ->
                CHANNELS.formatted(channels.get(), SEPARATOR, options.backend().pooler() == null);
            case NAME_OF_CHANNELS -> IN_PLACE_OF_CHANNELS;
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
