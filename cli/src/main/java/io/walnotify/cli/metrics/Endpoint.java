package io.walnotify.cli.metrics;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import io.netty.util.NetUtil;
import io.prometheus.metrics.exporter.httpserver.HTTPServer;
import io.walnotify.WalNotifyException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Serves /metrics and /health, which hold no channel's name, payload or address, and any pages of the command's own. */
public final class Endpoint implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Endpoint.class);

    private static final String DATABASE = "database=";

    private final @Nullable HTTPServer server;

    private Endpoint(@Nullable HTTPServer server) {
        this.server = server;
    }

    public static Endpoint none() {
        return new Endpoint(null);
    }

    public static Endpoint open(InetSocketAddress address, Metrics metrics, Map<String, HttpHandler> pages) {
        try {
            HTTPServer server = HTTPServer.builder()
                    .inetAddress(address.getAddress())
                    .port(address.getPort())
                    .registry(metrics.registry())
                    // The library's own says "healthy" for as long as the process lives.
                    .registerHealthHandler(false)
                    .defaultHandler(exchange -> pages.getOrDefault(
                                    exchange.getRequestURI().getPath(), other -> health(other, metrics))
                            .handle(exchange))
                    .buildAndStart();
            LOG.info(
                    "Serving /metrics and /health on {}",
                    NetUtil.toSocketAddressString(address.getAddress().getHostAddress(), server.getPort()));
            return new Endpoint(server);
        } catch (IOException e) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.OTHER,
                    "Cannot serve metrics on "
                            + NetUtil.toSocketAddressString(address.getAddress().getHostAddress(), address.getPort())
                            + ": " + e.getMessage() + ". Choose another --metrics-port or --metrics-bind.",
                    e);
        }
    }

    private static void health(HttpExchange exchange, Metrics metrics) throws IOException {
        String query = requireNonNullElse(exchange.getRequestURI().getQuery(), "");
        List<String> healthProblems = query.startsWith(DATABASE)
                ? metrics.healthProblems(query.substring(DATABASE.length()))
                : metrics.healthProblems();
        if (!exchange.getRequestURI().getPath().equals("/health")) {
            reply(exchange, 404, "try /metrics or /health");
        } else if (healthProblems.isEmpty()) {
            reply(exchange, 200, "ok");
        } else {
            reply(exchange, 503, String.join("\n", healthProblems));
        }
    }

    /** Answers with a line of plain text. */
    public static void reply(HttpExchange exchange, int status, String text) throws IOException {
        try (exchange) {
            byte[] body = (text + "\n").getBytes(UTF_8);
            boolean head = exchange.getRequestMethod().equals("HEAD");
            exchange.getResponseHeaders().set("Content-Type", "text/plain; charset=utf-8");
            exchange.sendResponseHeaders(status, head ? -1 : body.length);
            if (!head) {
                exchange.getResponseBody().write(body);
            }
        }
    }

    @Override
    public void close() {
        if (server != null) {
            server.close();
        }
    }
}
