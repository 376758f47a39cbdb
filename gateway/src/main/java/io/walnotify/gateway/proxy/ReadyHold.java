package io.walnotify.gateway.proxy;

import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.TransactionStatus;
import io.walnotify.gateway.sql.Script;
import io.walnotify.hub.fanout.Hearing;
import io.walnotify.hub.fanout.Subscription;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Sends a client its ReadyForQuery, after what a server would have done before that: a listener has been sent what its own transaction
 * has notified, and a LISTEN that a function has run is in force.
 */
final class ReadyHold {
    /** After these, a trigger or a routine may have notified. */
    private static final Pattern MAY_NOTIFY =
            Pattern.compile("(?s)(NOTIFY|INSERT|UPDATE|DELETE|MERGE|COPY|TRUNCATE|CALL|DO).*");

    private final ConnectionPair connection;
    private final Listening listening;
    private final HiddenListens hidden;

    /** Settings are reported before the client's next ReadyForQuery, since it may take an unasked one for an error. */
    private final Map<String, Message> unreported = new LinkedHashMap<>();

    private boolean mentionsNotify;
    private boolean mayHaveNotified;
    private BackendMessage.@Nullable ReadyForQuery held;
    private boolean followedUp;
    private @Nullable CatchUpWait own;

    ReadyHold(ConnectionPair connection, Listening listening, HiddenListens hidden) {
        this.connection = connection;
        this.listening = listening;
        this.hidden = hidden;
    }

    /** Takes a text in which a function could run. */
    void see(byte[] text, int start, int end) {
        mentionsNotify = mentionsNotify || Script.mentions("notify", text, start, end);
    }

    void completed(String tag) {
        mayHaveNotified = mayHaveNotified
                || (listening.subscription().subscribesToAny()
                        && !connection.parameters().onStandby()
                        && (MAY_NOTIFY.matcher(tag).matches() || (mentionsNotify && tag.startsWith("SELECT"))));
    }

    void report(BackendMessage.ParameterStatus status) {
        if (status.frame().isWhole()) {
            unreported.put(status.name(), connection.parameters().observe(status));
        } else {
            // A long search_path, whose rest is about to pass by.
            unreported.remove(status.name());
            connection.toClient(status.frame());
        }
    }

    void take(BackendMessage.ReadyForQuery ready, @Nullable Request ended) {
        held = ready;
        followedUp = ended != null && ended.followedUp;
        if (ready.status() == TransactionStatus.IDLE) {
            Subscription subscription = listening.subscription();
            own = mayHaveNotified && !subscription.channels().isEmpty() && subscription.hearing() != Hearing.OWN_BACKEND
                    ? new CatchUpWait(connection, listening.hub())
                    : null;
            mayHaveNotified = false;
        }
        release();
    }

    boolean isHolding() {
        return held != null;
    }

    /** False if it has nothing to send, or has to wait. */
    boolean release() {
        BackendMessage.ReadyForQuery ready = held;
        boolean idle = ready != null && ready.status() == TransactionStatus.IDLE;
        if (ready == null
                || (followedUp && (hidden.isAsking() || !hidden.takeOver(idle)))
                || (own != null && !hasSentOwn(own))) {
            return false;
        }
        held = null;
        own = null;
        if (idle) {
            listening.deliver();
            listening.subscription().betweenTransactions();
        }
        unreported.values().forEach(connection::toClient);
        unreported.clear();
        connection.toClient(ready.frame());
        listening.gate().answered();
        return true;
    }

    /** A full socket keeps the session's own notification back, so the answer waits for room too. */
    private boolean hasSentOwn(CatchUpWait wait) {
        if (wait.isPaused()) {
            return false;
        }
        listening.deliver();
        return wait.isOver(
                !connection.isClientWritable() && listening.subscription().hasUnread());
    }

    /** Whether the server's later messages have to wait. Those of a query that has been sent behind the request do not. */
    boolean pausesServer() {
        return held != null && !(followedUp && hidden.isAsking());
    }
}
