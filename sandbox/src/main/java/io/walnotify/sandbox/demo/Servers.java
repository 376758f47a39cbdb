package io.walnotify.sandbox.demo;

import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.ConnectWorker;
import io.walnotify.sandbox.Kafka;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Program;
import io.walnotify.sandbox.Sandbox;
import io.walnotify.sandbox.SandboxException;
import io.walnotify.sandbox.WaitLimit;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** The demo's servers, with walnotify installed in the database and the connector's zip on the worker. */
record Servers(Postgres primary, Postgres standby, int gatewayPort, Kafka kafka, ConnectWorker worker) {
    static final String DATABASE = "shop";

    private static final WaitLimit START = new WaitLimit(Duration.ofSeconds(90));
    private static final String SERVING = "Serving LISTEN";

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

        int gatewayPort = sandbox.freePort();
        startGateway(
                sandbox,
                gatewayPort,
                "--db=" + standby.url(DATABASE),
                "--primary=" + primary.url(DATABASE),
                "--forward-notify",
                "--history=5min");
        progress.report("The gateway is up, in front of the standby");
        return new Servers(primary, standby, gatewayPort, kafka.join(), worker.join());
    }

    /** Returns when it serves LISTEN. */
    static Program startGateway(Sandbox sandbox, int port, String... options) {
        List<String> command = new ArrayList<>(List.of(Checkout.launcher().toString(), "gateway", "--port=" + port));
        command.addAll(List.of(options));

        Program gateway = sandbox.launch("walnotify gateway", command, Map.of());
        START.until(() -> !gateway.isAlive() || gateway.stderr().contains(SERVING));
        if (!gateway.stderr().contains(SERVING)) {
            throw SandboxException.withLog("The gateway did not start", gateway.stderr(), null);
        }
        return gateway;
    }

    /** One of the standby's URLs, with the gateway's port in place of its own. */
    String throughGateway(String standbyUrl) {
        return standbyUrl.replace(":" + standby.port() + "/", ":" + gatewayPort + "/");
    }

    /** Where the servers are, and what to try on them. */
    String directions() {
        return """
                Primary   %1$s
                Standby   %2$s
                Gateway   %5$s
                Kafka     %3$s
                Connect   %4$s/connectors

                Send a notification of your own:
                  psql %1$s -c "SELECT walnotify.notify('greetings', 'hello')"

                Listen on the standby, which psql shows after its next statement:
                  psql %5$s -c "LISTEN greetings" -f -

                  Or send a plain NOTIFY on the standby itself:

                    psql %5$s -c "NOTIFY greetings, 'hello'"
                """.formatted(
                        primary.url(DATABASE),
                        standby.url(DATABASE),
                        kafka.bootstrapServers(),
                        worker.url(),
                        throughGateway(standby.url(DATABASE)));
    }
}
