package io.walnotify.bench;

import io.walnotify.bench.load.Listeners;
import io.walnotify.bench.load.Resumers;
import io.walnotify.bench.load.Stamp;
import io.walnotify.bench.load.Writers;
import io.walnotify.bench.report.Report;
import io.walnotify.bench.report.Row;
import io.walnotify.bench.report.Sample;
import java.io.IOException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.HdrHistogram.Histogram;
import org.postgresql.PGConnection;

/** How fast a listener catches up from a gateway's memory and from Kafka, and what a crowd of those does to a live one. */
final class Resuming {
    private static final int BACKLOG = 1_000_000;
    private static final int CROWD = 10_000;
    private static final int CROWDS_BACKLOG = 1000;
    private static final String HEAP = "-Xmx2g";

    private Resuming() {}

    static void fromMemory(Stage stage, Report report) throws IOException {
        try (Stage.Gateway gateway =
                stage.gatewayWith(HEAP, "--slot=gateway", "--history=1h", "--history-size=1GB", "--listen-only")) {
            String start = position(stage, gateway);
            write(stage, "old", BACKLOG);
            try (Resumers one = new Resumers(gateway.endpoint(), 1)) {
                List<Sample> rates = stage.method.samples(List.of(
                        () -> Method.rate(() -> one.resume("old", start, BACKLOG, false)),
                        () -> Method.rate(() -> one.resume("old", start, BACKLOG, true))));
                report.add("Resuming over 1,000,000 notifications in memory: plain payloads a second", rates.get(0));
                report.add("Resuming over 1,000,000 notifications in memory: envelopes a second", rates.get(1));
            }
            crowd(stage, gateway, report);
        }
    }

    private static void crowd(Stage stage, Stage.Gateway gateway, Report report) throws IOException {
        String start = position(stage, gateway);
        write(stage, "crowd", CROWDS_BACKLOG);
        try (Resumers crowd = new Resumers(gateway.endpoint(), CROWD);
                Listeners live = new Listeners(gateway.endpoint(), new Listeners.Shape(1, 1, false, 0));
                Writers writer = new Writers(stage.endpoint, 1, Stage.withInsert(Stage.WAL), only -> "c")) {
            List<List<Histogram>> runs = stage.method.inTurn(List.of(
                    () -> latencies(writer, live, stage.method.run(), () -> 0L),
                    () -> latencies(
                            writer,
                            live,
                            Duration.ofMillis(100),
                            () -> crowd.resume("crowd", start, CROWDS_BACKLOG, true))));
            Latency.add(
                    report,
                    "A live listener while 10,000 resume over 1,000 notifications each",
                    "the same while none does",
                    runs.get(0),
                    runs.get(1),
                    false);
        }
    }

    /** Writes at a fixed rate, a step at a time, until other work is done. */
    private static Histogram latencies(Writers writer, Listeners live, Duration step, Method.Trial<Long> meanwhile)
            throws IOException {
        FutureTask<Long> work = new FutureTask<>(meanwhile::run);
        live.receiver().latencies();
        new Thread(work, "crowd").start();
        do {
            writer.pace(Latency.PER_SECOND, step);
        } while (!work.isDone());
        try {
            work.get();
        } catch (InterruptedException | ExecutionException e) {
            throw new IllegalStateException(e);
        }
        live.awaitAll(writer);
        return live.receiver().latencies();
    }

    static void fromKafka(Stage stage, Report report) throws IOException {
        Connect connect = new Connect(stage, true);
        String slot = connect.newSlot();
        try (Connect.Deployment deployment =
                        connect.deploy(Source.WALNOTIFY, slot, Map.of("log.topic.enabled", "true"));
                Stage.Gateway gateway = stage.gatewayWith(
                        HEAP,
                        "--kafka=" + connect.kafka.bootstrapServers(),
                        "--kafka-topic=" + slot + "-log",
                        "--history=1s",
                        "--history-size=1MB");
                Resumers one = new Resumers(gateway.endpoint(), 1)) {
            String start = position(stage, gateway);
            write(stage, "c", BACKLOG);
            List<Sample> rates = stage.method.samples(List.of(
                    () -> Method.rate(() -> deployment.readFromTheStart(BACKLOG)),
                    () -> Method.rate(() -> one.resume("c", start, BACKLOG, false)),
                    () -> Method.rate(() -> one.resume("c", start, BACKLOG, true))));
            String peer = "a consumer of the channel's topic";
            report.add(new Row(
                    "Resuming over 1,000,000 notifications in Kafka, plain payloads",
                    "records/s",
                    peer,
                    rates.get(0),
                    rates.get(1),
                    false));
            report.add(new Row(
                    "Resuming over 1,000,000 notifications in Kafka, envelopes",
                    "records/s",
                    peer,
                    rates.get(0),
                    rates.get(2),
                    false));
        }
    }

    private static void write(Stage stage, String channel, int count) {
        stage.execute(
                "DO $$BEGIN FOR i IN 0 .. %s - 1 LOOP PERFORM walnotify.notify('%s', %s); IF i %% 100 = 99 THEN COMMIT; END IF; END LOOP; END$$"
                        .formatted(count, channel, Stamp.SQL));
    }

    private static String position(Stage stage, Stage.Gateway gateway) {
        String url = stage.primary
                .jdbcUrl(Stage.DATABASE)
                .replace(
                        ":" + stage.primary.port() + "/",
                        ":" + gateway.endpoint().port() + "/");
        try (Connection connection = DriverManager.getConnection(url);
                Statement statement = connection.createStatement()) {
            statement.execute("LISTEN walnotify_position");
            return connection.unwrap(PGConnection.class).getNotifications(0)[0].getParameter();
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }
}
