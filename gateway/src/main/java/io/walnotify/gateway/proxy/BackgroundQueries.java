package io.walnotify.gateway.proxy;

import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Refusal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs the gateway's own queries on an idle session, one at a time, unseen by the client. */
final class BackgroundQueries {
    /** Notifications wait for the answer, and a client that has asked nothing cannot tell that its server has fallen silent. */
    static final Duration TIMEOUT = Duration.ofSeconds(30);

    private final ConnectionPair connection;
    private final RequestSender requests;
    private @Nullable Future<?> deadline;
    private List<String> rows = List.of();
    private long footprint;
    private boolean failed;
    private Consumer<Optional<List<String>>> onEnd = result -> {};

    BackgroundQueries(ConnectionPair connection, RequestSender requests) {
        this.connection = connection;
        this.requests = requests;
    }

    /** {@code onEnd} gets the rows, or nothing after an error. A client's cancel request can cause one. */
    void run(List<byte[]> statements, Consumer<Optional<List<String>>> onEnd) {
        this.onEnd = onEnd;
        rows = new ArrayList<>();
        failed = false;
        requests.runInBackground(statements);
        deadline = connection.schedule(TIMEOUT, this::timedOut);
    }

    /** While the client's socket is full, the server's is not read. */
    private void timedOut() {
        if (connection.isClientWritable()) {
            throw new Refusal(
                    Cause.SERVER_LOST,
                    "the server has not answered a query of the gateway's within " + TIMEOUT.toSeconds() + " s");
        }
        deadline = connection.schedule(TIMEOUT, this::timedOut);
    }

    void cancelDeadline() {
        if (deadline != null) {
            deadline.cancel(false);
        }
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

    void ended() {
        cancelDeadline();
        Optional<List<String>> result = failed ? Optional.empty() : Optional.of(rows);
        rows = List.of();
        footprint = 0;
        onEnd.accept(result);
    }
}
