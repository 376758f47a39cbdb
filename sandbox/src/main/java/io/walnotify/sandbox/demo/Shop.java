package io.walnotify.sandbox.demo;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;

/** An application whose trigger, in {@code shop.sql}, notifies. It keeps account of what each statement sends. */
final class Shop {
    /** What a consumer should receive, and what it must not. */
    record Sent(List<Message> committed, List<Message> rolledBack) {}

    private record Change(String sql, List<Message> notifications) {}

    private final Postgres primary;
    private final SampleConnector connector;
    private final PrintWriter out;

    Shop(Postgres primary, SampleConnector connector, PrintWriter out) {
        this.primary = primary;
        this.connector = connector;
        this.out = out;
    }

    Sent trade() {
        primary.execute(Servers.DATABASE, schema());
        var committed = new ArrayList<Message>();
        committed.addAll(transact("COMMIT", order(1, "teapot", 1)));
        committed.addAll(transact("COMMIT", order(2, "cup", 6), ship(1)));
        List<Message> rolledBack = transact("ROLLBACK", order(3, "piano", 40));
        // The last commit notifies on every channel. Once it has arrived, nothing earlier is still on its way.
        committed.addAll(transact("COMMIT", order(4, "kettle", 2), ship(2)));
        return new Sent(committed, rolledBack);
    }

    private Change order(int id, String item, int quantity) {
        String row = "{\"id\":%s,\"item\":\"%s\",\"quantity\":%s,\"shipped\":false}".formatted(id, item, quantity);
        return new Change(
                "INSERT INTO orders VALUES (%s, '%s', %s)".formatted(id, item, quantity),
                List.of(on("orders", row), on("stock", item + " -" + quantity)));
    }

    private Change ship(int id) {
        return new Change(
                "UPDATE orders SET shipped = true WHERE id = " + id,
                List.of(on("shipments", "{\"order\": %s, \"status\": \"shipped\"}".formatted(id))));
    }

    private Message on(String channel, String payload) {
        return new Message(connector.topicOf(channel), payload);
    }

    private List<Message> transact(String ending, Change... changes) {
        var statements = new ArrayList<>(List.of("BEGIN"));
        var notifications = new ArrayList<Message>();
        for (Change change : changes) {
            statements.add(change.sql());
            notifications.addAll(change.notifications());
        }
        statements.add(ending);
        primary.execute(Servers.DATABASE, statements.toArray(String[]::new));
        out.println("  " + String.join("; ", statements) + ";");
        return notifications;
    }

    private static String schema() {
        try (var script = requireNonNull(Shop.class.getResourceAsStream("shop.sql"))) {
            return new String(script.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
