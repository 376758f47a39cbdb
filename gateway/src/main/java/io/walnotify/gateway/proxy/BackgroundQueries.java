package io.walnotify.gateway.proxy;

import io.walnotify.gateway.protocol.BackendMessage;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Runs the gateway's own queries on an idle session, one at a time, unseen by the client. */
final class BackgroundQueries {
    private final RequestForwarder requests;
    private List<String> rows = List.of();
    private long footprint;
    private boolean failed;
    private Consumer<Optional<List<String>>> onEnd = result -> {};

    BackgroundQueries(RequestForwarder requests) {
        this.requests = requests;
    }

    /** {@code onEnd} gets the rows, or nothing after an error. A client's cancel request can cause one. */
    void run(List<byte[]> statements, Consumer<Optional<List<String>>> onEnd) {
        this.onEnd = onEnd;
        rows = new ArrayList<>();
        failed = false;
        requests.runInBackground(statements);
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
        Optional<List<String>> result = failed ? Optional.empty() : Optional.of(rows);
        rows = List.of();
        footprint = 0;
        onEnd.accept(result);
    }
}
