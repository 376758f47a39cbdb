package io.walnotify.gateway.proxy;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.net.Session;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Framer;
import io.walnotify.gateway.protocol.Frontend;
import io.walnotify.gateway.protocol.FrontendMessage;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.MessageLimits;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.proxy.Request.Origin;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.Rewrite;
import io.walnotify.gateway.sql.Script;
import io.walnotify.hub.fanout.Subscription;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** The client's direction of a {@link ProxySession}: rewrites what needs it, and notes each request in the pipeline. */
final class RequestSender {

    /** With this many requests unanswered, the client's next one waits. It bounds the pipeline's memory and searches. */
    private static final int MAX_UNANSWERED = 1024;

    /** A long text waits for memory this often and this long, since other connections' plans are soon freed. */
    private static final int MEMORY_RETRIES = 100;

    private static final Duration MEMORY_RETRY_DELAY = Duration.ofMillis(100);

    private final ConnectionPair connection;
    private final ProxyOptions options;
    private final Pipeline pipeline;
    private final Listening listening;
    private final Planner planner;
    private final BackgroundQueries background;
    private final RequestWatch watch;

    /** While answers are awaited, the next message waits until fewer requests than this are left. */
    private int resumeBelow = Integer.MAX_VALUE;

    /** Whether any prepared statement has listened to or read the channels. Until then, none needs looking up. */
    private boolean preparedAny;

    private int memoryRetries;
    private boolean awaitsMemory;

    RequestSender(
            ConnectionPair connection,
            ProxyOptions options,
            Pipeline pipeline,
            Listening listening,
            BackgroundQueries background,
            RequestWatch watch) {
        this.background = background;
        this.watch = watch;
        this.connection = connection;
        this.options = options;
        this.pipeline = pipeline;
        this.listening = listening;
        this.planner = new Planner(connection.parameters(), options, listening, connection.memory()::reserve);
    }

    int wanted(char type, int length) {
        return switch (type) {
            case Frontend.QUERY, Frontend.PARSE -> MessageLimits.ofQuery(length, options.maxMessage());
            case Frontend.BIND, Frontend.DESCRIBE, Frontend.EXECUTE, Frontend.CLOSE -> MessageLimits.ofNames(length);
            case Frontend.SYNC, Frontend.FUNCTION_CALL, Frontend.COPY_DONE, Frontend.COPY_FAIL, Frontend.TERMINATE -> 0;
            default -> Framer.OPAQUE;
        };
    }

    /** See {@link Session#fromClient}. */
    boolean offer(FrontendMessage message) {
        if (awaitsMemory
                || background.isRunning()
                || listening.gate().isWaiting()
                || (pipeline.awaitsEffects() && pipeline.size() >= resumeBelow)) {
            return false;
        }
        resumeBelow = Integer.MAX_VALUE;
        if (pipeline.awaitsEffects() && pipeline.size() >= MAX_UNANSWERED) {
            return awaitAnswers(MAX_UNANSWERED / 2);
        }
        if (message instanceof FrontendMessage.Sql sql) {
            return sendSqlWhenThereIsRoom(sql);
        }
        if (message instanceof FrontendMessage.Bind bind) {
            return sendBind(bind);
        }
        if (message instanceof FrontendMessage.Execute execute) {
            return sendExecute(execute);
        }
        if (message instanceof FrontendMessage.Terminate) {
            // A commit that is still to be forwarded must not end with the connection.
            if (forwardsNotify() && pipeline.awaitsEffects()) {
                return awaitAnswers(1);
            }
            connection.toServer(message.frame());
        } else {
            Request request = request(message.frame(), List.of());
            if (message instanceof FrontendMessage.Close close) {
                request.name(close.target(), close.name());
            } else if (message instanceof FrontendMessage.Describe describe) {
                request.name(describe.target(), describe.name());
            } else if (message instanceof FrontendMessage.FunctionCall) {
                watch.functionMayRun();
            }
            send(message.frame(), request);
        }
        return true;
    }

    private boolean forwardsNotify() {
        return options.routeOn(connection.parameters()) instanceof NotifyRoute.Primary;
    }

    private boolean awaitAnswers(int below) {
        resumeBelow = below;
        connection.toServer(Message.of(Frontend.FLUSH).build());
        return false;
    }

    /** All that a text needs is reserved before anything is changed or sent, so the attempt can be repeated. */
    private boolean sendSqlWhenThereIsRoom(FrontendMessage.Sql sql) {
        try {
            boolean sent = sendSql(sql);
            memoryRetries = 0;
            return sent;
        } catch (Refusal refusal) {
            if (refusal.reason() != Cause.OUT_OF_MEMORY
                    || sql.frame().length() <= ConnectionPair.LONG_MESSAGE
                    || ++memoryRetries > MEMORY_RETRIES) {
                throw refusal;
            }
            awaitsMemory = true;
            connection.later().after(MEMORY_RETRY_DELAY, () -> awaitsMemory = false);
            return false;
        }
    }

    /** False, here and below, if the message has to wait. */
    private boolean sendSql(FrontendMessage.Sql sql) {
        Script script = Script.parse(
                sql.frame().body(),
                sql.start(),
                sql.end(),
                connection.parameters().dialect(),
                forwardsNotify() || options.route().onPrimary() instanceof NotifyRoute.WalWithCalls
                        ? Script.Purpose.FORWARD
                        : Script.Purpose.RELAY,
                connection.memory()::reserve);
        script.steps().forEach(step -> listening.mayRun(step.command()));
        if (pipeline.awaitsEffects() && dependsOnEarlierRequests(sql, script)) {
            return awaitAnswers(1);
        }
        Planner.Planned planned;
        Request request;
        if (sql instanceof FrontendMessage.Parse parse) {
            if (!script.steps().isEmpty()
                    && !mayStart(
                            script.steps().stream().map(Script.Step::command).toList())) {
                return false;
            }
            planned = planner.parse(parse, script);
            request = request(sql.frame(), List.of());
            request.statement = parse.statement();
            preparedAny |= script.readsChannels()
                    || script.has(Command.Subscribe.class)
                    || script.has(Command.ShowSetting.class);
        } else {
            List<Command> commands = script.steps().stream()
                    .map(step -> pipeline.resolve(step.command()))
                    .toList();
            List<String> listens = RequestGate.listensOf(commands);
            RequestGate.Verdict verdict = admit(commands);
            if (verdict == RequestGate.Verdict.WAIT) {
                return false;
            }
            planned = planner.query(
                    (FrontendMessage.Query) sql, script, verdict == RequestGate.Verdict.REFUSE, pipeline::resolve);
            request = request(sql.frame(), listens);
            request.statements = script.count();
        }
        request.plan = planned.plan();
        watch.sent(sql, script);
        send(planned.message(), request);
        return true;
    }

    /** A transaction that has to wait does so before its first message, so that it keeps no pooled backend from others meanwhile. */
    private boolean mayStart(List<Command> commands) {
        return !pipeline.couldBeIdle() || admit(commands) != RequestGate.Verdict.WAIT;
    }

    private RequestGate.Verdict admit(List<Command> commands) {
        if (commands.isEmpty()) {
            return RequestGate.Verdict.SERVE;
        }
        if (commands.stream().anyMatch(RequestGate::listens)) {
            if (pipeline.awaitsEffects() && (listening.usesSettings() || watch.needsCheckForListen())) {
                awaitAnswers(1);
                return RequestGate.Verdict.WAIT;
            }
            if (!watch.isCheckedForListen()) {
                return RequestGate.Verdict.WAIT;
            }
        }
        return listening.gate().admit(commands, pipeline.couldBeIdle());
    }

    /** Earlier requests may change the channels that a Query reads, what it executes or shows, or how any text is read. */
    private boolean dependsOnEarlierRequests(FrontendMessage.Sql sql, Script script) {
        if (sql instanceof FrontendMessage.Query
                && (script.readsChannels()
                        || (preparedAny && script.has(Command.Execute.class))
                        || script.has(Command.ShowSetting.class))) {
            return true;
        }
        byte[] text = sql.frame().body();
        return !Script.isPortable(text, sql.start(), sql.end())
                && (!script.steps().isEmpty()
                        || Script.mentions("listen", text, sql.start(), sql.end())
                        || (!(options.route() instanceof NotifyRoute.Server)
                                && Script.mentions("notify", text, sql.start(), sql.end())));
    }

    private boolean sendBind(FrontendMessage.Bind bind) {
        List<Command> possible =
                preparedAny || !listening.subscription().channels().isEmpty()
                        ? pipeline.possible().ofStatement(bind.statement())
                        : List.of();
        if (!mayStart(possible)) {
            return false;
        }
        for (Command command : possible) {
            boolean shows =
                    command instanceof Command.ShowSetting && options.backend().pooler() != null;
            if (shows || Command.Calling.readsChannels(command)) {
                if (pipeline.awaitsEffects()) {
                    return awaitAnswers(1);
                }
                String value = shows
                        ? planner.literalOf(listening.transaction().settings(), (Command.ShowSetting) command)
                        : planner.literal(listening.names());
                background.runInline("SELECT pg_catalog.set_config('%s', %s, true) IS NULL"
                        .formatted(Planner.CHANNELS_SETTING, value));
                break;
            }
        }
        watch.sent(bind);

        Request request = request(bind.frame(), List.of());
        request.portal = bind.portal();
        request.statement = bind.statement();
        send(bind.frame(), request);
        return true;
    }

    private boolean sendExecute(FrontendMessage.Execute execute) {
        Message message = execute.frame();
        List<Command> possible = preparedAny ? pipeline.possible().ofPortal(execute.portal()) : List.of(Command.OTHER);
        List<Command> commands = preparedAny ? pipeline.possible().runBy(possible) : List.of();
        List<String> listens = RequestGate.listensOf(commands);
        RequestGate.Verdict verdict = admit(commands);
        if (verdict == RequestGate.Verdict.WAIT) {
            return false;
        }
        Request request = request(message, listens);
        request.portal = execute.portal();
        if (verdict == RequestGate.Verdict.REFUSE
                && possible.get(possible.size() - 1) instanceof Command.Subscribe subscribe
                && subscribe.listens()) {
            request.plan =
                    new Plan(Map.of(0, new Plan.Step(subscribe, Plan.Form.REFUSED)), Rewrite.Positions.UNCHANGED, 0);
            message = message.splice(0, message.read().skipString(), Planner.NO_SUCH_PORTAL.getBytes(US_ASCII));
        }
        send(message, request);
        return true;
    }

    private Request request(Message message, List<String> listens) {
        connection.memory().reserve((long) Subscription.CHANNEL_FOOTPRINT * listens.size());
        if (pipeline.isIdle()) {
            listening.subscription().betweenTransactions();
        }
        return new Request(
                message.type(), Origin.CLIENT, listening.subscription().requestSent(listens));
    }

    private void send(Message message, Request request) {
        watch.send(request, () -> connection.toServer(message));
    }
}
