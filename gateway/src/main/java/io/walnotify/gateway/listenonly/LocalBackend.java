package io.walnotify.gateway.listenonly;

import static java.util.Objects.requireNonNull;

import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.BindValues;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.TransactionStatus;
import io.walnotify.gateway.proxy.ForwardedCommit;
import io.walnotify.gateway.proxy.Listening;
import io.walnotify.gateway.proxy.NotifyRoute;
import io.walnotify.gateway.proxy.ProxyOptions;
import io.walnotify.gateway.proxy.Transaction;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.Expression;
import io.walnotify.hub.fanout.Subscription;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Runs a detached session's statements, and keeps its transaction. Like a server, it sends a command tag only when more
 * follows, so that a commit which fails at the end can put its error in the tag's place.
 */
final class LocalBackend {
    private static final String IN_FAILED_SQL_TRANSACTION = "25P02";

    private final ConnectionPair connection;
    private final Listening listening;
    private final LocalSettings settings;
    private final Evaluator evaluator;
    private final @Nullable ForwardedCommit forwarded;
    private TransactionStatus status = TransactionStatus.IDLE;
    private @Nullable String unsentTag;

    /** After an error, all is skipped up to the next ReadyForQuery. */
    private boolean skipping;

    LocalBackend(ConnectionPair connection, Listening listening, ProxyOptions options) {
        this.connection = connection;
        this.listening = listening;
        settings = new LocalSettings(connection.parameters(), listening.transaction());
        evaluator = new Evaluator(connection.parameters(), settings, listening.transaction(), options);
        forwarded = options.route() instanceof NotifyRoute.Primary primary
                ? new ForwardedCommit(connection, listening, primary.forwarder())
                : null;
    }

    /** Nothing else may be asked of it while the primary commits. */
    boolean isCommitting() {
        return forwarded != null && forwarded.isUnderWay();
    }

    boolean isSkipping() {
        return skipping;
    }

    boolean isInTransaction() {
        return status != TransactionStatus.IDLE;
    }

    /**
     * Runs a statement, or throws a {@link StatementError}.
     *
     * @param admitted whether a LISTEN can be served
     * @param describe whether a row is preceded by its description, as in the answer to a Query
     */
    void run(Command.Local statement, BindValues bound, boolean admitted, boolean describe) {
        sendTag();
        if (statement instanceof Command.Commit || statement instanceof Command.Rollback) {
            end(statement instanceof Command.Commit && status != TransactionStatus.FAILED);
            return;
        }
        if (status == TransactionStatus.FAILED) {
            throw new StatementError(
                    IN_FAILED_SQL_TRANSACTION,
                    "current transaction is aborted, commands ignored until end of transaction block");
        }
        if (statement instanceof Command.Subscribe subscribe && subscribe.listens() && !admitted) {
            fail(listening.gate().refusal());
            return;
        }
        if (describe && !Rows.columnsOf(statement).isEmpty()) {
            send(Rows.description(
                    Rows.columnsOf(statement), bound, connection.parameters().encoding()));
        }
        if (statement instanceof Command.SelectChannels select) {
            Set<String> channels = listening.names();
            Collection<?> rows =
                    select.column().value().type() == Expression.Type.INT8 ? List.of((long) channels.size()) : channels;
            rows.forEach(value -> send(Rows.row(
                    Collections.singletonList(value),
                    bound,
                    connection.parameters().encoding())));
            unsentTag = select.tag() + " " + rows.size();
        } else {
            apply(statement, bound);
            unsentTag = statement.tag();
        }
    }

    private void apply(Command.Local statement, BindValues bound) {
        if (statement instanceof Command.Subscribe subscribe) {
            subscribe(subscribe);
        } else if (statement instanceof Command.Begin) {
            status = TransactionStatus.IN_TRANSACTION;
        } else if (statement instanceof Command.DiscardAll) {
            subscribe(Command.Subscribe.DISCARD_ALL);
            settings.assign(Command.Assign.RESET_ALL);
        } else if (statement instanceof Command.Assign assign) {
            settings.assign(assign);
        } else if (statement instanceof Command.Notify notify) {
            evaluator.notifyStatement(notify);
        } else if (statement instanceof Command.Select select) {
            List<@Nullable Object> values = new ArrayList<>();
            select.columns().forEach(column -> values.add(evaluator.evaluate(column.value(), bound)));
            send(Rows.row(values, bound, connection.parameters().encoding()));
        }
    }

    private void subscribe(Command.Subscribe command) {
        connection
                .memory()
                .reserve((long) Subscription.CHANNEL_FOOTPRINT
                        * command.changes().size());
        listening.answering(listening.subscription().requestSent(command.channelsListenedTo()));
        listening.transaction().completed(command);
        if (command.listens()) {
            listening.warnOfStockOnce(false);
        }
    }

    private void end(boolean commits) {
        status = TransactionStatus.IDLE;
        unsentTag = commits ? "COMMIT" : "ROLLBACK";
        if (!commits) {
            listening.transaction().failed();
        }
        commit(() -> {});
    }

    /** Ends the transaction, which commits unless it has failed. */
    private void commit(Runnable then) {
        Transaction transaction = listening.transaction();
        Runnable end = () -> {
            transaction.completed(new Command.Commit());
            then.run();
        };
        if (!transaction.hasNotifications()) {
            end.run();
            return;
        }
        requireNonNull(forwarded).commit(failure -> {
            failure.ifPresent(cause -> {
                unsentTag = null;
                fail(cause.toError(connection.parameters().encoding()));
            });
            end.run();
        });
    }

    void fail(StatementError error) {
        fail(Backend.error(
                "ERROR",
                error.sqlState,
                String.valueOf(error.getMessage()),
                connection.parameters().encoding()));
    }

    private void fail(Message error) {
        send(error);
        listening.transaction().failed();
        status = status == TransactionStatus.IDLE ? status : TransactionStatus.FAILED;
        skipping = true;
    }

    /** Ends the answer to a Query or a Sync. */
    void ready() {
        if (status != TransactionStatus.IDLE) {
            listening.subscription().awaitingClient();
            sendReady();
            return;
        }
        commit(() -> {
            sendTag();
            listening.transactionEnded();
            deliver();
            sendReady();
        });
    }

    private void sendReady() {
        skipping = false;
        settings.report().ifPresent(this::send);
        send(status.toReadyForQuery());
        listening.gate().answered();
    }

    /** With no server connection, it hears nothing directly. */
    void deliver() {
        listening.deliver();
    }

    void send(Message message) {
        sendTag();
        connection.toClient(message);
    }

    void sendTag() {
        if (unsentTag != null) {
            connection.toClient(Backend.commandComplete(unsentTag));
            unsentTag = null;
        }
    }
}
