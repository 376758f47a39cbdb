package io.walnotify.gateway.listenonly;

import io.walnotify.gateway.fanout.Listener;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.net.Session;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Frontend;
import io.walnotify.gateway.protocol.FrontendMessage;
import io.walnotify.gateway.protocol.FrontendMessage.Target;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.MessageLimits;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.protocol.TransactionStatus;
import io.walnotify.gateway.proxy.Subscriptions;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.LocalStatement;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A listen-only session that has given its server connection back. The gateway answers {@link LocalStatement}s and
 * keepalives itself, in both protocols. Anything else is an error, after which the session goes on.
 */
final class DetachedSession implements Session {
    private static final String FEATURE_NOT_SUPPORTED = "0A000";
    private static final String IN_FAILED_SQL_TRANSACTION = "25P02";

    /** Where the client is between two ReadyForQuery messages. */
    private enum Batch {
        NONE,
        RUNNING,
        /** After an error, all is skipped up to a Sync. */
        SKIPPING
    }

    private final ConnectionPair connection;
    private final Subscriptions subscriptions;
    private final PreparedStatements prepared;
    private final int maxMessage;
    private final long promotionsAtStart;
    private TransactionStatus status = TransactionStatus.IDLE;
    private Batch batch = Batch.NONE;
    private boolean warned;

    DetachedSession(
            ConnectionPair connection, Subscriptions subscriptions, PreparedStatements prepared, int maxMessage) {
        this.connection = connection;
        this.subscriptions = subscriptions;
        this.prepared = prepared;
        this.maxMessage = maxMessage;
        this.promotionsAtStart = subscriptions.promotions();
    }

    @Override
    public int wantedFromClient(char type, int length) {
        return type == Frontend.QUERY || type == Frontend.PARSE
                ? MessageLimits.ofQuery(length, maxMessage)
                : MessageLimits.ofNames(length);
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
        Listener listener = subscriptions.listener();
        if (isIdle()) {
            listener.betweenTransactions();
        }
        subscriptions.answering(listener.requestSent(List.of()));
        if (message instanceof FrontendMessage.Terminate) {
            connection.client().close();
        } else if (message instanceof FrontendMessage.Sync) {
            ready();
        } else if (!(message instanceof FrontendMessage.Flush) && batch != Batch.SKIPPING) {
            batch = Batch.RUNNING;
            answer(message);
        }
        return true;
    }

    @Override
    public void mayWrite() {
        if (!isIdle()) {
            return;
        }
        boolean maybePrimary = !connection.parameters().onStandby() || promotionsAtStart != subscriptions.promotions();
        if (maybePrimary && !warned) {
            warned = true;
            connection.toClient(Backend.warning(
                    "a listen-only connection hears walnotify.notify() and relays, and not stock NOTIFY",
                    connection.parameters().encoding()));
        }
        deliver();
    }

    @Override
    public long footprint() {
        return subscriptions.footprint() + prepared.footprint();
    }

    @Override
    public void end() {
        subscriptions.listener().close();
    }

    private void answer(FrontendMessage message) {
        if (message instanceof FrontendMessage.Query query) {
            query(prepared.statementsOf(query));
        } else if (message instanceof FrontendMessage.FunctionCall) {
            query(null);
        } else if (message instanceof FrontendMessage.Parse parse) {
            reply(prepared.parse(parse), Backend.PARSE_COMPLETE);
        } else if (message instanceof FrontendMessage.Bind bind) {
            reply(prepared.bind(bind), Backend.BIND_COMPLETE);
        } else if (message instanceof FrontendMessage.Describe describe) {
            describe(describe);
        } else if (message instanceof FrontendMessage.Execute execute) {
            execute(prepared.find(Target.PORTAL, execute.portal()));
        } else if (message instanceof FrontendMessage.Close close) {
            prepared.close(close);
            reply(true, Backend.CLOSE_COMPLETE);
        } else {
            throw new Refusal(
                    Cause.PROTOCOL_VIOLATION,
                    "invalid frontend message type " + (int) message.frame().type());
        }
    }

    private void query(@Nullable List<LocalStatement> statements) {
        if (statements == null || statements.isEmpty()) {
            reply(statements != null, Backend.EMPTY_QUERY_RESPONSE);
        } else {
            statements.stream().takeWhile(statement -> batch != Batch.SKIPPING).forEachOrdered(this::run);
        }
        ready();
    }

    private void describe(FrontendMessage.Describe describe) {
        boolean found = prepared.find(describe.target(), describe.name()) != null;
        if (found && describe.target() == Target.STATEMENT) {
            connection.toClient(
                    Message.of(Backend.PARAMETER_DESCRIPTION).int16(0).build());
        }
        reply(found, Backend.NO_DATA);
    }

    private void execute(PreparedStatements.@Nullable Entry portal) {
        if (portal == null || portal.statement() == null) {
            reply(portal != null, Backend.EMPTY_QUERY_RESPONSE);
        } else {
            run(portal.statement());
        }
    }

    private void run(LocalStatement statement) {
        if (status == TransactionStatus.FAILED && !statement.endsTransaction()) {
            fail(
                    IN_FAILED_SQL_TRANSACTION,
                    "current transaction is aborted, commands ignored until end of transaction block");
        } else if (statement.command() instanceof Command.Subscribe subscribe
                && subscribe.listens()
                && subscriptions.outage() != null) {
            fail(subscriptions.refusal());
        } else {
            connection.memory().reserve(statement.footprint());
            if (statement.command() instanceof Command.Subscribe subscribe) {
                subscriptions.answering(subscriptions.listener().requestSent(subscribe.channelsListenedTo()));
            }
            connection.toClient(
                    Backend.commandComplete(status == TransactionStatus.FAILED ? "ROLLBACK" : statement.tag()));
            subscriptions.transaction().completed(statement.command());
            if (statement.beginsTransaction()) {
                status = TransactionStatus.IN_TRANSACTION;
            } else if (statement.endsTransaction()) {
                status = TransactionStatus.IDLE;
            }
        }
    }

    private void reply(boolean answerable, char type) {
        if (answerable) {
            connection.toClient(Message.of(type).build());
        } else {
            fail(
                    FEATURE_NOT_SUPPORTED,
                    "this gateway is listen-only, and has released this session's server connection. It answers LISTEN, UNLISTEN, "
                            + "BEGIN, COMMIT, ROLLBACK, DISCARD ALL and empty queries. Run other statements on another connection.");
        }
    }

    private void fail(String sqlState, String text) {
        fail(Backend.error("ERROR", sqlState, text, connection.parameters().encoding()));
    }

    private void fail(Message error) {
        connection.toClient(error);
        subscriptions.transaction().failed();
        status = status == TransactionStatus.IDLE ? status : TransactionStatus.FAILED;
        batch = Batch.SKIPPING;
    }

    private void ready() {
        batch = Batch.NONE;
        if (status == TransactionStatus.IDLE) {
            subscriptions.transactionEnded();
            deliver();
        } else {
            subscriptions.listener().awaitingClient();
        }
        connection.toClient(status.toReadyForQuery());
    }

    /** With no server connection, it hears nothing directly. */
    private void deliver() {
        subscriptions.deliver((channel, sequence) -> false);
    }

    private boolean isIdle() {
        return status == TransactionStatus.IDLE && batch == Batch.NONE;
    }
}
