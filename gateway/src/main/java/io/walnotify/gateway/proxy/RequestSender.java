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
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The client's direction of a {@link ProxySession}: rewrites what needs it, and notes each request in the pipeline. */
final class RequestSender {
    /** The name of the gateway's own statement and portal. */
    private static final String OWN = "walnotify gateway";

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

    /** While answers are awaited, the next message waits until fewer requests than this are left. */
    private int resumeBelow = Integer.MAX_VALUE;

    /** Whether any prepared statement has listened to or read the channels. Until then, none needs looking up. */
    private boolean preparedAny;

    private int memoryRetries;
    private boolean awaitsMemory;

    RequestSender(ConnectionPair connection, ProxyOptions options, Pipeline pipeline, Listening listening) {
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
        if (awaitsMemory || listening.isWaiting() || (pipeline.awaitsAnswers() && pipeline.size() >= resumeBelow)) {
            return false;
        }
        resumeBelow = Integer.MAX_VALUE;
        if (pipeline.awaitsAnswers() && pipeline.size() >= MAX_UNANSWERED) {
            return awaitAnswers(MAX_UNANSWERED / 2);
        }
        if (message instanceof FrontendMessage.Sql sql) {
            return sendSqlWhenThereIsRoom(sql);
        }
        if (message instanceof FrontendMessage.Bind bind) {
            return sendBind(bind) || awaitAnswers(1);
        }
        if (message instanceof FrontendMessage.Execute execute) {
            return sendExecute(execute);
        }
        if (message instanceof FrontendMessage.Terminate) {
            // A commit that is still to be forwarded must not end with the connection.
            if (forwardsNotify() && pipeline.awaitsAnswers()) {
                return awaitAnswers(1);
            }
            connection.toServer(message.frame());
        } else {
            Request request = request(message.frame(), Origin.CLIENT, List.of());
            if (message instanceof FrontendMessage.Close close) {
                request.closesStatement = close.target() == FrontendMessage.Target.STATEMENT;
                request.statement = close.name();
                request.portal = close.name();
            }
            send(message.frame(), request);
        }
        return true;
    }

    /** Runs statements of the gateway's own in a transaction of their own. The session must be idle. */
    void runInBackground(List<byte[]> statements) {
        statements.forEach(sql -> runOwn(sql, Origin.BACKGROUND));
        Message sync = Message.of(Frontend.SYNC).build();
        send(sync, request(sync, Origin.BACKGROUND, List.of()));
    }

    /** Holds the client's next message until all that has been sent is answered. */
    void awaitAllAnswers() {
        resumeBelow = 1;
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
            connection.schedule(MEMORY_RETRY_DELAY, () -> awaitsMemory = false);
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
                forwardsNotify() ? Script.Purpose.FORWARD : Script.Purpose.RELAY,
                connection.memory()::reserve);
        script.steps().forEach(step -> listening.mayRun(step.command()));
        if (pipeline.awaitsAnswers() && dependsOnEarlierRequests(sql, script)) {
            return awaitAnswers(1);
        }
        Planner.Planned planned;
        Request request;
        if (sql instanceof FrontendMessage.Parse parse) {
            planned = planner.parse(parse, script);
            request = request(sql.frame(), Origin.CLIENT, List.of());
            request.statement = parse.statement();
            preparedAny |= script.readsChannels() || script.has(Command.Subscribe.class);
        } else {
            List<Command> commands = script.steps().stream()
                    .map(step -> pipeline.resolve(step.command()))
                    .toList();
            List<String> listens = listensOf(commands);
            Listening.Verdict verdict = listening.admit(commands);
            if (verdict == Listening.Verdict.WAIT) {
                return false;
            }
            planned = planner.query(
                    (FrontendMessage.Query) sql, script, verdict == Listening.Verdict.REFUSE, pipeline::resolve);
            request = request(sql.frame(), Origin.CLIENT, listens);
            request.statements = script.count();
        }
        request.plan = planned.plan();
        send(planned.message(), request);
        return true;
    }

    /** Earlier requests may change the channels that a Query reads, what it executes, where it resumes, or how any text is read. */
    private boolean dependsOnEarlierRequests(FrontendMessage.Sql sql, Script script) {
        if (sql instanceof FrontendMessage.Query
                && (script.readsChannels()
                        || (preparedAny && script.has(Command.Execute.class))
                        || (listening.usesSettings() && script.has(Command.Subscribe.class)))) {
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
        if (preparedAny
                && pipeline.possibleStatements(bind.statement()).stream().anyMatch(Command.Calling::readsChannels)) {
            if (pipeline.awaitsAnswers()) {
                return false;
            }
            String set = "SELECT pg_catalog.set_config('%s', %s, true) IS NULL"
                    .formatted(
                            Planner.CHANNELS_SETTING,
                            planner.literal(listening.subscription().channels()));
            runOwn(set.getBytes(US_ASCII), Origin.INLINE);
        }
        Request request = request(bind.frame(), Origin.CLIENT, List.of());
        request.portal = bind.portal();
        request.statement = bind.statement();
        send(bind.frame(), request);
        return true;
    }

    private boolean sendExecute(FrontendMessage.Execute execute) {
        Message message = execute.frame();
        List<Command> possible = preparedAny ? pipeline.possiblePortals(execute.portal()) : List.of(Command.OTHER);
        List<Command> commands = preparedAny ? pipeline.possiblyRun(possible) : List.of();
        List<String> listens = listensOf(commands);
        if (!listens.isEmpty() && listening.usesSettings() && pipeline.awaitsAnswers()) {
            return awaitAnswers(1);
        }
        Listening.Verdict verdict = listening.admit(commands);
        if (verdict == Listening.Verdict.WAIT) {
            return false;
        }
        Request request = request(message, Origin.CLIENT, listens);
        request.portal = execute.portal();
        if (verdict == Listening.Verdict.REFUSE
                && possible.get(possible.size() - 1) instanceof Command.Subscribe subscribe
                && subscribe.listens()) {
            request.plan =
                    new Plan(Map.of(0, new Plan.Step(subscribe, Plan.Form.REFUSED)), Rewrite.Positions.UNCHANGED, 0);
            message = message.splice(0, message.read().skipString(), Planner.NO_SUCH_PORTAL.getBytes(US_ASCII));
        }
        send(message, request);
        return true;
    }

    /** The channels that these commands listen to. */
    private List<String> listensOf(List<Command> commands) {
        List<String> channels = new ArrayList<>();
        int changes = 0;
        for (Command command : commands) {
            if (command instanceof Command.Subscribe subscribe) {
                changes += subscribe.changes().size();
                if (changes > Transaction.MAX_CHANGES) {
                    throw new Refusal(
                            Cause.LIMIT_EXCEEDED,
                            "one query may run at most " + Transaction.MAX_CHANGES
                                    + " LISTENs and UNLISTENs. Send it in parts.");
                }
                channels.addAll(subscribe.channelsListenedTo());
            }
        }
        return channels;
    }

    private void runOwn(byte[] sql, Origin origin) {
        for (Message message : Frontend.runAs(OWN, sql)) {
            Request request = request(message, origin, List.of());
            request.statement = OWN;
            request.portal = OWN;
            send(message, request);
        }
    }

    private Request request(Message message, Origin origin, List<String> listens) {
        connection.memory().reserve((long) Subscription.CHANNEL_FOOTPRINT * listens.size());
        if (pipeline.isIdle()) {
            listening.subscription().betweenTransactions();
        }
        return new Request(message.type(), origin, listening.subscription().requestSent(listens));
    }

    private void send(Message message, Request request) {
        pipeline.sent(request);
        connection.toServer(message);
    }
}
