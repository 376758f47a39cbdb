package io.walnotify.it.faults;

import com.fasterxml.jackson.databind.JsonNode;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.TcpProxy;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.ConnectWorker;
import io.walnotify.sandbox.Kafka;
import io.walnotify.sandbox.Tuning;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/** The system under test and its clients, the ways to break it, and an operator who counts what they had to do. */
final class SystemUnderTest implements AutoCloseable {

    private final Cluster cluster;
    private final Kafka kafka;
    private final ConnectWorker worker;
    private final String connector;
    private final List<RunningGateway> gateways = new ArrayList<>();
    private final List<Listener> listeners = new ArrayList<>();
    private final List<String> interventions = new ArrayList<>();
    private final TopicReader topics;
    private final Writers writers;

    SystemUnderTest(Random seeds, int notificationsPerSecond) {

        var broker = CompletableFuture.supplyAsync(
                () -> Shared.SANDBOX.kafkaToKill(Map.of("broker.session.timeout.ms", "6000")));
        cluster = new Cluster();
        for (TcpProxy proxy : cluster.proxies()) {
            RunningGateway gateway = RunningGateway.startProcess(
                    "-Xmx256m " + String.join(" ", Tuning.SHORT_LIVED.jvmOptions()),
                    cluster.uri(proxy),
                    List.of("--primary", cluster.uri()));
            gateways.add(gateway);
            String name = "gateway " + gateways.size();
            listeners.add(new Listener(name + ", all channels", gateway, Note.CHANNELS));
            listeners.add(new Listener(name + ", one channel", gateway, List.of(Note.CHANNELS.get(gateways.size()))));
        }
        kafka = broker.join();
        worker = Shared.SANDBOX.connect(
                kafka, Shared.workerOptions().withExactlyOnce(true).withSetting("session.timeout.ms", "4000"));
        connector = cluster.database().name();
        var config =
                Deployment.config(Deployment.EXACTLY_ONCE, cluster.database(), Map.of("database.url", cluster.uri()));
        Deployment.start(kafka, worker, config).topics().close();
        topics = new TopicReader(kafka, connector);
        writers = new Writers(cluster::database, seeds, notificationsPerSecond);
    }

    /** Breaks something, leaves it broken while the writers begin so many transactions, and starts it again. */
    void inject(Fault fault, int transactions) {
        Runnable outage = () -> awaitTransactions(transactions);
        switch (fault) {
            case KILL_WORKER -> inTurn(worker::kill, outage, worker::start);
            case KILL_BROKER -> inTurn(kafka::kill, outage, kafka::start);
            case KILL_PRIMARY -> inTurn(cluster.primary()::kill, outage, cluster.primary()::start);
            case KILL_STANDBY -> inTurn(cluster.standby()::kill, outage, cluster.standby()::start);
            case CUT_CONNECTIONS -> cluster.proxies().forEach(TcpProxy::closeConnections);
            case HALF_OPEN_CONNECTIONS -> cluster.proxies().forEach(TcpProxy::dropTraffic);
            case FAIL_OVER -> inTurn(this::awaitSlotCopy, cluster.primary()::kill, outage, cluster::replacePrimary);
            case FAIL_OVER_TO_STALE_STANDBY ->
                inTurn(
                        this::awaitSlotCopy,
                        cluster.standby()::kill,
                        () -> awaitTransactions(transactions + 2 * Writers.COUNT),
                        cluster.primary()::kill,
                        cluster.standby()::start,
                        cluster::replacePrimary);
        }
    }

    void awaitTransactions(int count) {
        int target = writers.latest() + count;
        Wait.withinLimit().until(() -> writers.latest() >= target);
    }

    void awaitNotifications(long total) {
        await(total + " notifications to be written", () -> Ledger.count(cluster.database()) >= total);
    }

    /** Waits until every topic and every listener has received a transaction that begins after this call. */
    void awaitRecovery() {
        awaitDelivery(writers.latest() + 1);
    }

    /** Stops the writers, lets the receivers catch up, and collects the evidence. */
    Outcome finish() throws IOException, SQLException {
        awaitDelivery(writers.finish());
        List<ListenerSession> sessions = new ArrayList<>();
        listeners.forEach(listener -> sessions.addAll(listener.finish(cluster.failedOverPorts())));
        return new Outcome(
                Ledger.read(cluster.database()), writers.acknowledged(), topics.finish(), sessions, interventions);
    }

    void saveLogs(Path folder) throws IOException {
        Files.writeString(folder.resolve("worker.log"), worker.log());
        Files.writeString(folder.resolve("broker.log"), kafka.log());
        Files.writeString(folder.resolve("postgres.log"), cluster.log());
        for (int i = 0; i < gateways.size(); i++) {
            Files.writeString(
                    folder.resolve("gateway-" + (i + 1) + ".log"),
                    gateways.get(i).command().log());
        }
    }

    private void awaitDelivery(int transaction) {
        await("the topics to reach transaction " + transaction, () -> topics.latest() >= transaction);
        await(
                "the listeners to reach transaction " + transaction,
                () -> listeners.stream().allMatch(listener -> listener.latest() >= transaction));
    }

    private void awaitSlotCopy() {
        await("the standby to have a copy of the slot", cluster::isReadyForFailover);
    }

    private void await(String what, BooleanSupplier condition) {
        Wait.withinLimit()
                .alias(what)
                .atMost(Wait.LIMIT.multipliedBy(2))
                .pollInterval(Duration.ofMillis(250))
                .until(() -> {
                    if (condition.getAsBoolean()) {
                        return true;
                    }
                    restartTaskIfFailed();
                    return false;
                });
    }

    private void restartTaskIfFailed() {
        JsonNode task = worker.status(connector).at("/tasks/0");
        if (task.path("state").asText().equals("FAILED")) {
            String cause = task.path("trace").asText().lines().findFirst().orElse("");
            interventions.add("Restarted the task after " + cause);
            System.out.println(interventions.get(interventions.size() - 1));
            worker.restartTask(connector);
            Wait.withinLimit().until(() -> !worker.taskState(connector).equals("FAILED"));
        }
    }

    private static void inTurn(Runnable... steps) {
        List.of(steps).forEach(Runnable::run);
    }

    @Override
    public void close() throws IOException {
        try (cluster;
                topics;
                writers) {
            listeners.forEach(Listener::close);
            gateways.forEach(RunningGateway::close);
        } finally {
            worker.kill();
            kafka.close();
        }
    }
}
