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
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The system under test and its clients, the ways to break it, and an operator who counts what they had to do. */
final class SystemUnderTest implements AutoCloseable {

    private static final List<String> BULK_CHANNELS = List.of("bulk_1", "bulk_2", "bulk_3");

    private final Cluster cluster;
    private final Kafka kafka;
    private final ConnectWorker worker;
    private final String connector;
    private final List<RunningGateway> gateways = new ArrayList<>();
    private final List<Listener> listeners = new ArrayList<>();
    private final List<Listener> stockListeners = new ArrayList<>();
    private final List<Listener> stoppable = new ArrayList<>();
    private final List<String> interventions = new ArrayList<>();
    private final TopicReader topics;
    private final Resumers resumers;
    private final Subscribers subscribers;
    private final Writers writers;
    private final Losses losses;

    SystemUnderTest(Random seeds, int notificationsPerSecond) {

        var broker = CompletableFuture.supplyAsync(
                () -> Shared.SANDBOX.kafkaToKill(Map.of("broker.session.timeout.ms", "6000")));
        cluster = new Cluster();
        for (TcpProxy proxy : cluster.proxies()) {
            RunningGateway gateway = RunningGateway.startProcess(
                    "-Xmx128m " + String.join(" ", Tuning.SHORT_LIVED.jvmOptions()),
                    cluster.uri(proxy),
                    List.of("--primary", cluster.uri(), "--hear", "both"));
            gateways.add(gateway);
            String name = "gateway " + gateways.size();
            listeners.add(new Listener(name + ", all channels", gateway, "", Note.CHANNELS, "bulk_none"));
            stockListeners.add(new Listener(name + ", stock", gateway, "stock_", Note.CHANNELS, "bulk_none"));
            listeners.add(new Listener(
                    name + ", one channel", gateway, "", List.of(Note.CHANNELS.get(gateways.size())), "bulk_none"));
            for (int i = 0; i < BULK_CHANNELS.size(); i++) {
                stoppable.add(new Listener(
                        name + ", stoppable " + (i + 1),
                        gateway,
                        "",
                        List.of(Note.CHANNELS.get(i)),
                        BULK_CHANNELS.get(i)));
            }
        }
        kafka = broker.join();
        worker = Shared.SANDBOX.connect(
                kafka, Shared.workerOptions().withExactlyOnce(true).withSetting("session.timeout.ms", "4000"));
        connector = cluster.database().name();
        var config = Deployment.config(
                Deployment.EXACTLY_ONCE,
                cluster.database(),
                Map.of("database.url", cluster.uri(), "channel.exclude", "bulk_.*", "log.topic.enabled", "true"));
        Deployment deployment = Deployment.start(kafka, worker, config);
        deployment.topics().close();
        topics = new TopicReader(kafka, connector);
        resumers = new Resumers(cluster, kafka, connector, seeds);
        subscribers = new Subscribers(cluster, resumers, seeds);
        writers = new Writers(cluster::database, seeds, notificationsPerSecond);
        losses = new Losses(cluster, deployment, writers, topics, resumers, subscribers, this::awaitRecovery);
    }

    /** Breaks something, leaves it broken while the writers begin so many transactions, and starts it again. */
    void inject(Fault fault, int transactions) {
        Runnable outage = () -> awaitTransactions(transactions);
        switch (fault) {
            case KILL_WORKER -> inTurn(worker::kill, outage, worker::start);
            case KILL_BROKER -> inTurn(kafka::kill, outage, kafka::start);
            case KILL_PRIMARY -> inTurn(cluster.primary()::kill, outage, cluster.primary()::start);
            case KILL_STANDBY -> inTurn(cluster.standby()::kill, outage, cluster.standby()::start);
            case KILL_GATEWAY_ON_SLOT -> inTurn(resumers.onSlot::kill, outage, resumers.onSlot::start);
            case KILL_GATEWAY_ON_KAFKA -> inTurn(resumers.onKafka::kill, outage, resumers.onKafka::start);
            case CUT_CONNECTIONS -> cluster.proxies().forEach(TcpProxy::closeConnections);
            case HALF_OPEN_CONNECTIONS -> cluster.proxies().forEach(TcpProxy::dropTraffic);
            case STOP_LISTENERS ->
                inTurn(() -> stoppable.forEach(listener -> listener.setStopped(true)), this::sendBulk, outage);
            case SWITCH_OVER_AND_BACK ->
                inTurn(this::awaitSlotCopy, cluster::switchOver, outage, this::awaitSlotCopy, cluster::switchOver);
            case RESTORE -> losses.restore();
            case FAIL_OVER_WITH_REPLICA_BEHIND -> losses.failOver(Losses.Replica.BEHIND);
            case FAIL_OVER_WITH_REPLICA_AHEAD -> losses.failOver(Losses.Replica.AHEAD);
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

    /** Eighty megabytes, of which the gateway has room for less than half. */
    private void sendBulk() {
        for (int round = 0; round < 10; round++) {
            BULK_CHANNELS.forEach(channel -> cluster.database()
                    .execute("SELECT count(walnotify.notify('" + channel
                            + "', i || repeat('x', 530000))) FROM generate_series(1, 5) i"));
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
        int next = writers.latest() + 1;
        awaitDelivery(next);
        awaitStoppable(next);
    }

    /** Stops the writers, lets the receivers catch up, and collects the evidence. */
    Outcome finish() throws IOException, SQLException {
        int last = writers.finish();
        awaitDelivery(last);
        awaitStoppable(last);
        List<ListenerSession> sessions = finish(Stream.concat(listeners.stream(), stoppable.stream()));
        List<ListenerSession> stockSessions = finish(stockListeners.stream());
        Map<String, Long> endings = allListeners()
                .flatMap(listener -> listener.endings().stream())
                .collect(Collectors.groupingBy(state -> state, TreeMap::new, Collectors.counting()));
        List<Commit> ledger = Ledger.read(cluster.database());
        return new Outcome(
                ledger,
                writers.acknowledged(),
                topics.finish(),
                sessions,
                stockSessions,
                resumers.finish(),
                subscribers.finish(ledger, losses.result().erased()),
                losses.result(),
                interventions,
                endings,
                List.of(cluster.database()
                        .query("SELECT string_agg(plugin, ',') FROM pg_replication_slots")
                        .split(",")));
    }

    private List<ListenerSession> finish(Stream<Listener> some) {
        return some.flatMap(listener -> listener.finish(cluster.failedOverPorts()).stream())
                .toList();
    }

    void saveLogs(Path folder) throws IOException {
        Files.writeString(folder.resolve("worker.log"), worker.log());
        Files.writeString(folder.resolve("broker.log"), kafka.log());
        resumers.saveLogs(folder);
        Files.writeString(folder.resolve("subscribers.log"), subscribers.log());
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
                () -> Stream.concat(listeners.stream(), stockListeners.stream())
                        .allMatch(listener -> listener.latest() >= transaction));
        await("the resuming listeners to reach transaction " + transaction, () -> resumers.haveReached(transaction));
        await("the subscriptions to reach transaction " + transaction, () -> subscribers.haveReached(transaction));
        stoppable.forEach(listener -> listener.setStopped(false));
    }

    private void awaitStoppable(int transaction) {
        await(
                "the stoppable listeners to reach transaction " + transaction,
                () -> stoppable.stream().allMatch(listener -> listener.latest() >= transaction));
    }

    private Stream<Listener> allListeners() {
        return Stream.of(listeners, stockListeners, stoppable).flatMap(List::stream);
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
                resumers;
                subscribers;
                writers) {
            allListeners().forEach(Listener::close);
            gateways.forEach(RunningGateway::close);
        } finally {
            worker.kill();
            kafka.close();
        }
    }
}
