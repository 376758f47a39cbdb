package io.walnotify.gateway.listenonly;

import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.net.Session;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.BindValues;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Frontend;
import io.walnotify.gateway.protocol.FrontendMessage;
import io.walnotify.gateway.protocol.FrontendMessage.Target;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.MessageLimits;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.proxy.Listening;
import io.walnotify.gateway.proxy.ProxyOptions;
import io.walnotify.gateway.proxy.RequestGate;
import io.walnotify.gateway.sql.Command;
import io.walnotify.hub.fanout.Subscription;
import io.walnotify.reader.NotifyData;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A listen-only session that has given its server connection back. The gateway answers {@link Command.Local} statements and
 * keepalives itself, in both protocols. Anything else is an error, after which the session goes on.
 */
final class DetachedSession implements Session {
    private static final int LONGEST_BIND = NotifyData.MAX_LENGTH;

    private final ConnectionPair connection;
    private final Listening listening;
    private final PreparedStatements prepared;
    private final LocalBackend backend;
    private final int maxMessage;

    /** What is left to do of a Query that waits for a commit on the primary. Null if there is none. */
    private @Nullable RunningQuery query;

    private boolean unsynced;

    /** Whether the client has had time to see that its transaction has begun. */
    private boolean seenBegun;

    private record RunningQuery(Iterator<Command.Local> rest, boolean admitted, long footprint) {}

    DetachedSession(ConnectionPair connection, Listening listening, PreparedStatements prepared, ProxyOptions options) {
        this.connection = connection;
        this.listening = listening;
        this.prepared = prepared;
        this.backend = new LocalBackend(connection, listening, options);
        this.maxMessage = options.maxMessage();
    }

    @Override
    public int wantedFromClient(char type, int length) {
        return switch (type) {
            case Frontend.QUERY, Frontend.PARSE -> MessageLimits.ofQuery(length, maxMessage);
            case Frontend.BIND -> length <= LONGEST_BIND ? length : MessageLimits.ofNames(length);
            default -> MessageLimits.ofNames(length);
        };
    }

    @Override
    public int wantedFromServer(char type, int length) {
        throw new IllegalStateException("a detached session has no server");
    }

    @Override
    public void fromServer(BackendMessage message) {
        throw new IllegalStateException("a detached session has no server");
    }

    @Override
    public boolean fromClient(FrontendMessage message) {
        continueQuery();
        if (backend.isCommitting() || listening.gate().isWaiting()) {
            return false;
        }
        Subscription subscription = listening.subscription();
        if (isIdle()) {
            subscription.betweenTransactions();
        }
        if (isIdle() && !(message instanceof FrontendMessage.Terminate)) {
            listening.requestArrived();
        }
        listening.answering(subscription.requestSent(List.of()));
        if (message instanceof FrontendMessage.Terminate) {
            backend.sendTag();
            connection.hangUp();
        } else if (message instanceof FrontendMessage.Sync) {
            unsynced = false;
            seenBegun = false;
            backend.ready();
        } else if (message instanceof FrontendMessage.Flush) {
            backend.sendTag();
        } else if (!backend.isSkipping()) {
            return answer(message);
        }
        return true;
    }

    @Override
    public void mayWrite() {
        continueQuery();
        seenBegun = unsynced && (seenBegun || !listening.gate().isWaiting());
        if (isIdle()) {
            backend.deliver();
        } else if (couldBeIdle() && listening.gate().isCatchingUp()) {
            listening.subscription().betweenTransactions();
            backend.deliver();
        } else {
            listening.followHub();
        }
    }

    @Override
    public long footprint() {
        return listening.footprint() + prepared.footprint() + (query == null ? 0 : query.footprint());
    }

    @Override
    public void end() {
        listening.close();
    }

    /** False, here and below, if the message has a LISTEN that must wait. */
    private boolean answer(FrontendMessage message) {
        if (message instanceof FrontendMessage.Query text) {
            return startQuery(prepared.statementsOf(text), text.frame().length());
        }
        if (message instanceof FrontendMessage.FunctionCall) {
            return startQuery(null, 0);
        }
        if (message instanceof FrontendMessage.Bind bind
                && isIdle()
                && awaitsOrder(prepared.statement(bind.statement()))) {
            return false;
        }
        if (message instanceof FrontendMessage.Parse parse && isIdle() && awaitsOrder(prepared.statementsOf(parse))) {
            return false;
        }
        unsynced = true;
        try {
            return answerExtended(message);
        } catch (StatementError error) {
            backend.fail(error);
            return true;
        }
    }

    /** Only before a transaction's first message can the client still be sent what has come before it. */
    private boolean awaitsOrder(@Nullable List<Command.Local> statements) {
        return statements != null && admit(statements) == RequestGate.Verdict.WAIT;
    }

    private boolean answerExtended(FrontendMessage message) {
        if (message instanceof FrontendMessage.Parse parse) {
            if (!prepared.parse(parse)) {
                throw StatementError.unanswerable();
            }
            reply(Backend.PARSE_COMPLETE);
        } else if (message instanceof FrontendMessage.Bind bind) {
            prepared.bind(bind);
            reply(Backend.BIND_COMPLETE);
        } else if (message instanceof FrontendMessage.Describe describe) {
            describe(describe.target(), prepared.require(describe.target(), describe.name()));
        } else if (message instanceof FrontendMessage.Execute execute) {
            return execute(prepared.require(Target.PORTAL, execute.portal()));
        } else if (message instanceof FrontendMessage.Close close) {
            prepared.close(close);
            reply(Backend.CLOSE_COMPLETE);
        } else {
            throw new Refusal(
                    Cause.PROTOCOL_VIOLATION,
                    "invalid frontend message type " + (int) message.frame().type());
        }
        return true;
    }

    private boolean startQuery(@Nullable List<Command.Local> statements, int length) {
        List<Command.Local> toRun = statements == null ? List.of() : statements;
        RequestGate.Verdict verdict = admit(toRun);
        if (verdict == RequestGate.Verdict.WAIT) {
            return false;
        }
        if (statements == null) {
            backend.fail(StatementError.unanswerable());
        } else if (statements.isEmpty()) {
            reply(Backend.EMPTY_QUERY_RESPONSE);
        }
        query = new RunningQuery(
                toRun.iterator(), verdict == RequestGate.Verdict.SERVE, PreparedStatements.footprintOf(toRun, length));
        continueQuery();
        return true;
    }

    private void continueQuery() {
        for (RunningQuery running = query; running != null && !backend.isCommitting(); running = query) {
            if (backend.isSkipping() || !running.rest().hasNext()) {
                query = null;
                unsynced = false;
                backend.ready();
                return;
            }
            try {
                backend.run(running.rest().next(), BindValues.NONE, running.admitted(), true);
            } catch (StatementError error) {
                backend.fail(error);
            }
        }
    }

    private void describe(Target target, PreparedStatements.Entry entry) {
        if (target == Target.STATEMENT) {
            Message.Builder types = Message.of(Backend.PARAMETER_DESCRIPTION)
                    .int16(entry.parameterTypes().size());
            entry.parameterTypes().forEach(types::int32);
            backend.send(types.build());
        }
        List<Command.Column> columns = Rows.columnsOf(entry.statement());
        backend.send(
                columns.isEmpty()
                        ? Message.of(Backend.NO_DATA).build()
                        : Rows.description(
                                columns, entry.bound(), connection.parameters().encoding()));
    }

    private boolean execute(PreparedStatements.Entry portal) {
        Command.Local statement = portal.statement();
        if (statement == null) {
            reply(Backend.EMPTY_QUERY_RESPONSE);
            return true;
        }
        RequestGate.Verdict verdict = admit(List.of(statement));
        if (verdict != RequestGate.Verdict.WAIT) {
            backend.run(statement, portal.bound(), verdict == RequestGate.Verdict.SERVE, false);
        }
        return verdict != RequestGate.Verdict.WAIT;
    }

    private RequestGate.Verdict admit(List<Command.Local> statements) {
        return listening
                .gate()
                .admit(
                        statements.stream()
                                .filter(statement ->
                                        !(statement instanceof Command.Assign assign) || assign.bearsOnListening())
                                .map(Command.class::cast)
                                .toList(),
                        couldBeIdle());
    }

    /** Whether it is idle, or a request has come right behind others, such as a driver's Close. */
    private boolean couldBeIdle() {
        return !backend.isInTransaction() && !backend.isCommitting() && !seenBegun && query == null;
    }

    private void reply(char type) {
        backend.send(Message.of(type).build());
    }

    @Override
    public boolean mayBeAbandoned() {
        return listening.gate().hasWaitedLong();
    }

    @Override
    public boolean drain() {
        return listening.drain();
    }

    @Override
    public boolean isIdle() {
        return !backend.isInTransaction() && !backend.isCommitting() && !unsynced && query == null;
    }
}
