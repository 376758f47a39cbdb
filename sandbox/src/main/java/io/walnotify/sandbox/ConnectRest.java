package io.walnotify.sandbox;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** JSON over HTTP to one worker. */
final class ConnectRest {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final int NOT_FOUND = 404;
    private static final int REBALANCING = 409;

    private final String url;
    private final Server worker;
    private final HttpClient http = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY)
            .build();

    private record Reply(String request, int status, JsonNode body) {}

    ConnectRest(String url, Server worker) {
        this.url = url;
        this.worker = worker;
    }

    boolean isHealthy() throws InterruptedException {
        try {
            return exchange("GET", "/health", null).status() == 200;
        } catch (IOException notListeningYet) {
            return false;
        }
    }

    JsonNode call(String method, String path, @Nullable Object body) {
        return bodyOf(send(method, path, body));
    }

    /** A GET that gives a missing node where there is no such resource. */
    JsonNode find(String path) {
        Reply reply = send("GET", path, null);
        return reply.status() == NOT_FOUND ? JSON.missingNode() : bodyOf(reply);
    }

    private JsonNode bodyOf(Reply reply) {
        if (reply.status() >= 300) {
            String message = reply.body().path("message").asText();
            throw worker.failure("answered " + reply.request() + " with " + reply.status() + ": " + message, null);
        }
        return reply.body();
    }

    private Reply send(String method, String path, @Nullable Object body) {
        var reply = new AtomicReference<Reply>();
        worker.await("answer " + method + " " + path, () -> {
            try {
                Reply latest = exchange(method, path, body);
                reply.set(latest);
                return latest.status() != REBALANCING;
            } catch (IOException e) {
                throw worker.failure("did not answer " + method + " " + path, e);
            }
        });
        return requireNonNull(reply.get());
    }

    private Reply exchange(String method, String path, @Nullable Object body) throws IOException, InterruptedException {
        var content = body == null ? BodyPublishers.noBody() : BodyPublishers.ofString(JSON.writeValueAsString(body));
        var request = HttpRequest.newBuilder(URI.create(url + path))
                .timeout(WaitLimit.SERVER.limit())
                .header("Content-Type", "application/json")
                .method(method, content)
                .build();
        var response = http.send(request, BodyHandlers.ofString());
        return new Reply(method + " " + path, response.statusCode(), JSON.readTree(response.body()));
    }
}
