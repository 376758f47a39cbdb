package io.walnotify.gateway.proxy;

import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Frontend;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.proxy.Request.Origin;
import io.walnotify.hub.fanout.Subscription;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs the gateway's own queries on a session's server connection, one at a time, unseen by the client. */
final class BackgroundQueries {
    /** A client that has asked nothing cannot tell that its server has fallen silent. */
    static final Duration TIMEOUT = Duration.ofSeconds(30);

    /** The name of the gateway's own statement and portal. */
    private static final String OWN = "walnotify gateway";

    private final ConnectionPair connection;
    private final Pipeline pipeline;
    private final Subscription subscription;
    private @Nullable Future<?> deadline;
    private @Nullable Consumer<Optional<List<String>>> onEnd;
    private Origin running = Origin.BACKGROUND;
    private List<String> rows = List.of();
    private long footprint;
    private boolean failed;

    BackgroundQueries(ConnectionPair connection, Pipeline pipeline, Subscription subscription) {
        this.connection = connection;
        this.pipeline = pipeline;
        this.subscription = subscription;
    }

    /**
     * Runs statements, in the midst of the client's messages if those have had no Sync yet. {@code then} gets the rows, or nothing after an
     * error. A client's cancel request can cause one.
     */
    void run(List<String> statements, Consumer<Optional<List<String>>> then) {
        onEnd = then;
        rows = new ArrayList<>();
        failed = false;
        running = pipeline.isUnsynced() ? Origin.INLINE : Origin.BACKGROUND;
        statements.forEach(sql -> send(sql, running));
        if (running == Origin.BACKGROUND) {
            send(Message.of(Frontend.SYNC).build(), running);
        } else {
            connection.toServer(Message.of(Frontend.FLUSH).build());
        }
    }

    /** Runs a statement before the client's next message, without a look at its answer. */
    void runInline(String sql) {
        send(sql, Origin.INLINE);
    }

    private void send(String sql, Origin origin) {
        Frontend.runAs(OWN, sql.getBytes(connection.parameters().encoding().charset()))
                .forEach(message -> send(message, origin));
    }

    private void send(Message message, Origin origin) {
        Request request = new Request(message.type(), origin, subscription.requestSent(List.of()));
        request.statement = OWN;
        request.portal = OWN;
        pipeline.sent(request);
        connection.toServer(message);
    }

    /** Ends the connection unless the answer comes in time. That is not for a pooler, which may rightly take minutes. */
    void limitWait() {
        deadline = connection.later().after(TIMEOUT, this::timedOut);
    }

    /** While the client's socket is full, the server's is not read. */
    private void timedOut() {
        if (connection.isClientWritable()) {
            throw new Refusal(
                    Cause.SERVER_LOST,
                    "the server has not answered a query of the gateway's within " + TIMEOUT.toSeconds() + " s");
        }
        limitWait();
    }

    void cancelDeadline() {
        if (deadline != null) {
            deadline.cancel(false);
            deadline = null;
        }
    }

    boolean isRunning() {
        return onEnd != null;
    }

    /** Whether the answer to a request of this origin belongs to the statements that are running. */
    boolean awaits(Origin origin) {
        return isRunning() && origin == running;
    }

    long footprint() {
        return footprint;
    }

    void row(BackendMessage.DataRow row) {
        rows.add(row.onlyColumn());
        footprint += 64 + row.frame().length();
    }

    void failed() {
        failed = true;
    }

    /** Call it when the last of the gateway's statements has ended. */
    void ended() {
        Consumer<Optional<List<String>>> then = onEnd;
        if (then == null) {
            return;
        }
        cancelDeadline();
        Optional<List<String>> result = failed ? Optional.empty() : Optional.of(rows);
        onEnd = null;
        rows = List.of();
        footprint = 0;
        then.accept(result);
    }
}
