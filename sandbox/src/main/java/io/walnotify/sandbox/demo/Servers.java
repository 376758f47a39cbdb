package io.walnotify.sandbox.demo;

import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.ConnectWorker;
import io.walnotify.sandbox.Kafka;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Sandbox;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** The demo's servers, with walnotify installed in the database and the connector's zip on the worker. */
record Servers(Postgres primary, Postgres standby, Kafka kafka, ConnectWorker worker) {
    static final String DATABASE = "shop";

    /** PostgreSQL starts on this thread while Kafka and Connect start on another. */
    static Servers start(Sandbox sandbox, Progress progress) {
        var options = ConnectWorker.Options.of(Checkout.connectorZip()).withExactlyOnce(true);
        progress.report("Starting PostgreSQL, Kafka and Kafka Connect on 127.0.0.1");

        Executor background = task -> new Thread(task, "demo-kafka").start();
        var kafka = CompletableFuture.supplyAsync(sandbox::kafka, background);
        var worker = kafka.thenApplyAsync(
                broker -> {
                    progress.report("The Kafka broker is up");
                    ConnectWorker started = sandbox.connect(broker, options);
                    progress.report("The Connect worker is up, with exactly-once on");
                    return started;
                },
                background);

        Postgres primary = sandbox.primary();
        primary.execute("postgres", "CREATE DATABASE " + DATABASE);
        progress.report("The PostgreSQL " + primary.major() + " primary is up");
        var install = List.of(Checkout.launcher().toString(), "install", "--db", primary.url(DATABASE));
        sandbox.run("walnotify install", install, Map.of());
        progress.report("Ran walnotify install");
        Postgres standby = sandbox.standbyOf(primary);
        progress.report("The hot standby is up");

        return new Servers(primary, standby, kafka.join(), worker.join());
    }

    /** Where the servers are, and what to try on them. */
    String directions() {
        return """
                Primary   %1$s
                Standby   %2$s
                Kafka     %3$s
                Connect   %4$s/connectors

                Send a notification of your own:
                  psql %1$s -c "SELECT walnotify.notify('greetings', 'hello')"
                """.formatted(primary.url(DATABASE), standby.url(DATABASE), kafka.bootstrapServers(), worker.url());
    }
}
