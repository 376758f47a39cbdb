package io.walnotify.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import io.netty.util.NetUtil;
import io.walnotify.cli.metrics.Endpoint;
import io.walnotify.gateway.server.ConnectionReport;
import io.walnotify.gateway.server.Gateway;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.net.URLDecoder;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;

/** Serves the gateway's {@link ConnectionReport} as JSON, with a line for each client. */
record ConnectionsPage(Gateway gateway) implements HttpHandler {
    static final String PATH = "/connections";

    private static final String FILTER = "channel=";
    private static final int TIMEOUT_SECONDS = 10;

    @Override
    public void handle(HttpExchange exchange) throws IOException {
        String query = exchange.getRequestURI().getRawQuery();
        if (query != null && !query.matches(FILTER + "[^&]+")) {
            Endpoint.reply(exchange, 400, "the only parameter is channel=NAME");
            return;
        }
        ConnectionReport report;
        try {
            report = gateway.connections(
                            query == null ? null : URLDecoder.decode(query.substring(FILTER.length()), UTF_8))
                    .orTimeout(TIMEOUT_SECONDS, TimeUnit.SECONDS)
                    .join();
        } catch (CompletionException e) {
            Endpoint.reply(exchange, 503, "the gateway's event loops did not answer: " + e.getCause());
            return;
        }
        try (exchange) {
            boolean head = exchange.getRequestMethod().equals("HEAD");
            exchange.getResponseHeaders().set("Content-Type", "application/json");
            exchange.sendResponseHeaders(200, head ? -1 : 0);
            if (!head) {
                write(report, new OutputStreamWriter(exchange.getResponseBody(), UTF_8));
            }
        }
    }

    /** A client at a time, so that the whole text is never in memory. */
    private void write(ConnectionReport report, Writer out) throws IOException {
        out.write("{\"staleness_seconds\":" + gateway.hub().staleness().toMillis() / 1e3 + ",\"total\":"
                + report.total() + ",\"connections\":[");
        String separator = "\n";
        for (ConnectionReport.Connection connection : report.connections()) {
            out.write(separator + OutputFormat.json(describe(connection)));
            separator = ",\n";
        }
        out.write("\n]}\n");
        out.flush();
    }

    private static ObjectNode describe(ConnectionReport.Connection connection) {
        ConnectionReport.Login login = connection.login();
        ObjectNode line = JsonNodeFactory.instance
                .objectNode()
                .put("address", NetUtil.toAddressString(login.address().getAddress()))
                .put("port", login.address().getPort())
                .put("user", login.user())
                .put("database", login.database())
                .put("listens_in", login.listensIn())
                .put("application_name", login.application())
                .put("tls", login.tls())
                .put("since", login.time().truncatedTo(ChronoUnit.MILLIS).toString())
                .put("unread_bytes", connection.unreadBytes())
                .put("channel_count", connection.channelCount());
        connection.channels().forEach(line.putArray("channels")::add);
        return line;
    }
}
