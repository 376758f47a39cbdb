package io.walnotify.sandbox.demo;

import io.walnotify.sandbox.Sandbox;
import io.walnotify.sandbox.SandboxException;
import io.walnotify.sandbox.Tuning;
import io.walnotify.sandbox.WaitLimit;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.function.BooleanSupplier;
import org.apache.kafka.common.KafkaException;

/** The steps of {@code walnotify demo}. */
public final class Demo {
    private static final String NEWS = "the shop is open";
    private static final WaitLimit DELIVERY = new WaitLimit(Duration.ofSeconds(60));
    private static final WaitLimit SHUTDOWN = new WaitLimit(Duration.ofMillis(500));

    private final Servers servers;
    private final SampleConnector connector;
    private final Subscriber subscriber;
    private final StandbyListener listener;
    private final PrintWriter out;
    private final List<HeardOrder> heardOrders = new ArrayList<>();
    private final List<Message> received = new ArrayList<>();

    private Demo(
            Servers servers,
            SampleConnector connector,
            Subscriber subscriber,
            StandbyListener listener,
            PrintWriter out) {
        this.listener = listener;
        this.servers = servers;
        this.connector = connector;
        this.subscriber = subscriber;
        this.out = out;
    }

    /**
     * Runs the demo and returns its exit code.
     *
     * @param once whether to check what was received and stop, rather than print what arrives until the JVM ends
     * @param out for what was sent and received
     * @param progress for the steps on the way, and for failures
     */
    public static int run(boolean once, PrintWriter out, PrintWriter progress) {
        try (var sandbox = Sandbox.open(Tuning.SHORT_LIVED)) {
            try {
                return run(sandbox, once, out, new Progress(progress));
            } catch (SandboxException | CompletionException | KafkaException | UncheckedIOException e) {
                // Ctrl-C is no failure. It reaches the servers too, so a step can fail just before the sandbox closes.
                if (!SHUTDOWN.until(() -> !sandbox.isOpen())) {
                    Throwable cause = e instanceof CompletionException && e.getCause() != null ? e.getCause() : e;
                    progress.println("The demo failed: " + cause.getMessage());
                }
                return 1;
            } finally {
                out.flush();
                progress.flush();
            }
        }
    }

    private static int run(Sandbox sandbox, boolean once, PrintWriter out, Progress progress) {
        var connector = SampleConnector.read();
        var servers = Servers.start(sandbox, progress);
        try (var subscriber = new Subscriber(servers.kafka(), connector);
                var listener = StandbyListener.start(
                        servers.throughGateway(servers.standby().jdbcUrl(Servers.DATABASE)))) {
            var demo = new Demo(servers, connector, subscriber, listener, out);
            demo.deploy(progress);
            demo.notifyPlainly();
            Shop.Sent sent = demo.trade();
            List<String> resumed = new CutOffListener(servers, out).run();
            List<String> deployed = new Deploy(sandbox, servers, out).run();
            if (once) {
                return demo.check(sent, resumed, deployed);
            }
            demo.follow(sandbox);
            return 0;
        }
    }

    /** The first heartbeat shows that the slot exists. A commit before that would not be read. */
    private void deploy(Progress progress) {
        servers.worker()
                .deploy(connector.name(), connector.configFor(servers.primary().url(Servers.DATABASE)));
        progress.report("Deployed config/connector.json through Connect's REST API");
        if (!receiveUntil(subscriber::heardHeartbeat)) {
            throw SandboxException.withLog(
                    "The connector sent no heartbeat", servers.worker().log(), null);
        }
        progress.report("The connector is reading the WAL");
    }

    private void notifyPlainly() {
        String sql = "NOTIFY " + StandbyListener.PLAIN_CHANNEL + ", '" + NEWS + "'";
        out.println("\nA plain NOTIFY, sent to the primary:\n  " + sql + ";");
        servers.primary().execute(Servers.DATABASE, sql);
        receiveUntil(() -> !listener.news().isEmpty());
        out.println("\nHeard by LISTEN " + StandbyListener.PLAIN_CHANNEL + " on the hot standby:");
        listener.news().forEach(payload -> out.println("  " + payload));
    }

    private Shop.Sent trade() {
        out.println(
                "\nA trigger on the table orders calls walnotify.notify(), and walnotify.publish() for a shipment's JSON event. Sent to PostgreSQL:");
        Shop.Sent sent = new Shop(servers.primary(), connector, out).trade();
        out.flush();
        boolean complete = receiveUntil(() -> received.containsAll(sent.committed()));
        out.println(complete ? "\nReceived from Kafka:" : "\nReceived from Kafka before time ran out:");
        print(Audit.byTopic(received));

        receiveUntil(() -> heardOrders.size() >= ordersIn(sent).size());
        out.println("\nHeard by LISTEN orders on the hot standby, and read there at once:");
        show(heardOrders);
        return sent;
    }

    private List<String> ordersIn(Shop.Sent sent) {
        return sent.committed().stream()
                .filter(message -> message.topic().equals(connector.topicOf(StandbyListener.CHANNEL)))
                .map(Message::value)
                .toList();
    }

    private int check(Shop.Sent sent, List<String> resumed, List<String> deployed) {
        var problems = new ArrayList<>(Audit.problems(sent, received));
        problems.addAll(Audit.listenersProblems(ordersIn(sent), heardOrders));
        if (!listener.news().equals(List.of(NEWS))) {
            problems.add("The listener did not hear the plain NOTIFY exactly once");
        }
        if (!resumed.equals(CutOffListener.PARCELS)) {
            problems.add("The listener that was cut off did not hear each parcel once and in order");
        }
        if (!deployed.equals(Deploy.PRICES)) {
            problems.add("The unchanged listener did not hear each price once and in order");
        }
        out.println();
        if (!problems.isEmpty()) {
            problems.forEach(out::println);
            return 1;
        }
        out.println("All " + received.size()
                + " committed notifications arrived once and in order, and none from the rolled-back order.");
        out.println(
                "The listener on the standby could read all " + heardOrders.size() + " orders when it heard of them.");
        out.println("The listener that was cut off missed nothing.");
        out.println("The unchanged listener missed nothing in the deploy, and heard nothing twice.");
        return 0;
    }

    private void follow(Sandbox sandbox) {
        out.println("\n" + servers.directions());
        out.println("Printing what arrives. Ctrl-C stops the servers and removes their files.");
        while (sandbox.isOpen()) {
            print(subscriber.poll());
            show(listener.poll());
        }
    }

    /** Gives up at once if the connector fails. */
    private boolean receiveUntil(BooleanSupplier done) {
        return DELIVERY.until(() -> {
            servers.worker().awaitRunning(connector.name());
            received.addAll(subscriber.poll());
            heardOrders.addAll(listener.poll());
            return done.getAsBoolean();
        });
    }

    private void show(List<HeardOrder> heardOrders) {
        heardOrders.forEach(order -> out.println("  " + order.line()));
        out.flush();
    }

    private void print(List<Message> messages) {
        messages.forEach(message -> out.println("  " + message.line()));
        out.flush();
    }
}
