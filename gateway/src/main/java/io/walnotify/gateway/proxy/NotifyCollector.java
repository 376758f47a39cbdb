package io.walnotify.gateway.proxy;

import io.walnotify.gateway.forward.Failure;
import io.walnotify.gateway.forward.Forwarder;
import io.walnotify.gateway.forward.Outgoing;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.TransactionStatus;
import org.jspecify.annotations.Nullable;

/**
 * Stands before the {@link ResponseInterpreter} of a session that may forward. It takes the notifications that the standby
 * reports out of the answers, and holds the answers back at a commit until the primary has committed too.
 *
 * <p>A transaction without a COMMIT statement is known to have committed only at its ReadyForQuery. Some drivers report
 * success at the command tag before that, so the last tag waits too, and an error can take its place.
 */
final class NotifyCollector {
    private final ConnectionPair connection;
    private final Pipeline pipeline;
    private final Transaction transaction;
    private final ResponseInterpreter responses;
    private final ForwardedCommit commit;
    private @Nullable Message lastTag;

    NotifyCollector(
            ConnectionPair connection,
            Pipeline pipeline,
            Listening listening,
            ResponseInterpreter responses,
            Forwarder forwarder) {
        this.connection = connection;
        this.pipeline = pipeline;
        this.transaction = listening.transaction();
        this.responses = responses;
        this.commit = new ForwardedCommit(connection, listening, forwarder);
    }

    int wanted(char type, int length) {
        return type == Backend.NOTICE_RESPONSE && length <= Outgoing.LONGEST_NOTICE
                ? length
                : responses.wanted(type, length);
    }

    boolean isCommitting() {
        return commit.isUnderWay();
    }

    void take(BackendMessage message) {
        Outgoing reported =
                message instanceof BackendMessage.NoticeResponse ? Outgoing.reportedBy(message.frame()) : null;
        if (reported != null && reported.kind() == Outgoing.Kind.UNORDERED) {
            commit.sendAtOnce(reported);
        } else if (reported != null) {
            transaction.add(reported);
        } else if (message instanceof BackendMessage.CommandComplete complete && transaction.hasNotifications()) {
            completed(complete);
        } else if (message instanceof BackendMessage.ReadyForQuery ready
                && ready.status() == TransactionStatus.IDLE
                && transaction.hasNotifications()) {
            commit.commit(failure -> {
                failure.ifPresent(cause -> lastTag = error(cause));
                releaseLastTag();
                responses.take(ready);
            });
        } else {
            if (message instanceof BackendMessage.ReadyForQuery || message instanceof BackendMessage.ErrorResponse) {
                releaseLastTag();
            }
            responses.take(message);
        }
    }

    private void completed(BackendMessage.CommandComplete complete) {
        boolean last = pipeline.isLastBeforeReady();
        if (complete.tag().equals("COMMIT") || complete.tag().equals("DISCARD ALL")) {
            commit.commit(failure -> {
                if (failure.isPresent() && !last) {
                    throw failure.get().toRefusal();
                }
                Message tag = responses.completed(complete, Request.Origin.CLIENT);
                connection.toClient(failure.map(this::error).orElse(tag));
            });
        } else if (last) {
            lastTag = responses.completed(complete, Request.Origin.CLIENT);
        } else {
            responses.take(complete);
        }
    }

    private Message error(Failure failure) {
        return (connection.parameters().onStandby() ? failure : failure.inPart())
                .toError(connection.parameters().encoding());
    }

    private void releaseLastTag() {
        if (lastTag != null) {
            connection.toClient(lastTag);
            lastTag = null;
        }
    }
}
