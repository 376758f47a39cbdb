package io.walnotify.bench;

import static java.util.Objects.requireNonNull;

import io.walnotify.DatabaseUrl;
import io.walnotify.bench.load.Ledger;
import io.walnotify.bench.load.Receiver;
import io.walnotify.bench.load.Writers;
import io.walnotify.bench.report.Measured;
import io.walnotify.bench.report.Report;
import io.walnotify.bench.report.Row;
import io.walnotify.bench.report.Sample;
import io.walnotify.schema.ServerModule;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.HdrHistogram.Histogram;

/** {@code walnotify.publish} beside an outbox table under Debezium's router, from the writer to an exactly-once consumer. */
final class Outbox {
    private static final int WRITERS = 100;
    private static final String KEEPS = "an outbox that keeps its rows";
    private static final String WITH_ROW = "WITH added AS (" + Stage.INSERT + " RETURNING id) ";
    private static final String PUBLISH =
            Stage.withInsert("SELECT walnotify.publish($1, $2, key => id::text, headers => '{\"type\": \"Placed\"}')");
    private static final String KEEP =
            WITH_ROW + "INSERT INTO outbox SELECT gen_random_uuid(), $1, id, 'Placed', $2 FROM added";
    private static final String DELETE = Stage.withInsert("SELECT add_and_delete($1, id::text, 'Placed', $2)");

    /** The least that Debezium's polls can wait suits latency, and Kafka transactions as long as the sample's suit many commits. */
    private static final Map<String, String> FOR_MANY_COMMITS = Map.of("poll.interval.ms", "50");

    private record Run(double rate, double walBytes) {}

    private record Result(Measured commits, Sample walBytes) {}

    private final Stage stage;
    private final Connect connect;

    /** The bytes of WAL for a commit without an event. */
    private final double ownWal;

    private Outbox(Stage stage) throws IOException {
        this.stage = stage;
        stage.execute(
                "CREATE TABLE outbox (id uuid PRIMARY KEY, aggregatetype text, aggregateid text, type text, payload text)",
                "CREATE PUBLICATION outbox FOR TABLE outbox WITH (publish = 'insert')",
                """
                CREATE FUNCTION add_and_delete(text, text, text, text) RETURNS void LANGUAGE plpgsql AS $$
                DECLARE added uuid := gen_random_uuid();
                BEGIN
                    INSERT INTO outbox VALUES (added, $1, $2, $3, $4);
                    DELETE FROM outbox WHERE id = added;
                END$$""");
        try (Writers writers = new Writers(stage.endpoint, WRITERS, Stage.INSERT, any -> "c")) {
            long before = walWritten();
            long commits = writers.flood(stage.method.run());
            ownWal = (double) (walWritten() - before) / commits;
        }
        connect = new Connect(stage, true);
    }

    static void run(Stage stage, Report report) throws IOException {
        DatabaseUrl url = DatabaseUrl.parse(stage.primary.url(Stage.DATABASE));
        boolean hasModule = ServerModule.uninstall(url);
        Outbox suite = new Outbox(stage);
        // These come first, since at their pace the code for Kafka's transactions is compiled.
        List<Histogram> peer = suite.latencies(Source.OUTBOX, KEEP);
        Latency.add(
                report,
                "Publishing, commit to an exactly-once consumer",
                Source.OUTBOX.label,
                peer,
                suite.latencies(Source.WALNOTIFY, PUBLISH),
                false);
        Result kept = suite.commits(Source.OUTBOX, KEEP, FOR_MANY_COMMITS);
        Result published = suite.commits(Source.WALNOTIFY, PUBLISH, Map.of());
        Result deleted = suite.commits(Source.OUTBOX, DELETE, FOR_MANY_COMMITS);
        add(report, KEEPS, kept, published);
        add(report, "an outbox that deletes them", deleted, published);
        report.addCosts("100 writers that publish", published.commits());
        if (hasModule) {
            ServerModule.install(url);
            Measured inC = suite.commits(Source.WALNOTIFY, PUBLISH, Map.of()).commits();
            String name = "100 writers that publish with the module";
            report.add(new Row(
                    name + ", to a Kafka consumer", "tps", KEEPS, kept.commits().rate(), inC.rate(), false));
            report.addCosts(name, inC);
        }
    }

    private static void add(Report report, String peerName, Result peer, Result product) {
        report.add(new Row(
                "100 writers that publish, to a Kafka consumer",
                "tps",
                peerName,
                peer.commits().rate(),
                product.commits().rate(),
                false));
        report.add(new Row("WAL for each event", "bytes", peerName, peer.walBytes(), product.walBytes(), false));
        report.addCosts("100 writers, " + peerName, peer.commits());
    }

    private List<Histogram> latencies(Source source, String sql) throws IOException {
        try (Connect.Deployment deployment = connect.deploy(source, connect.newSlot());
                Writers writer = new Writers(stage.endpoint, 1, sql, any -> "c")) {
            Receiver receiver = deployment.consume(new Ledger(1));
            receiver.latencies();
            Latency.paced(writer, receiver, stage.method.warmUp().multipliedBy(5));
            return stage.method.repeat(() -> Latency.paced(writer, receiver, stage.method.run()));
        }
    }

    private Result commits(Source source, String sql, Map<String, String> settings) throws IOException {
        try (Connect.Deployment deployment = connect.deploy(source, connect.newSlot(), settings);
                Writers writers = new Writers(stage.endpoint, WRITERS, sql, any -> "c")) {
            Ledger ledger = new Ledger(WRITERS);
            Receiver receiver = deployment.consume(ledger);
            writers.flood(stage.method.warmUp().multipliedBy(3));
            receiver.await(writers.sent());
            long sentBefore = writers.sent();
            CpuMeter cpu = new CpuMeter(stage);
            List<Run> runs = stage.method.repeat(() -> {
                long walBefore = walWritten();
                long start = System.nanoTime();
                long commits = writers.flood(stage.method.run());
                receiver.await(writers.sent());
                return new Run(
                        commits * 1e9 / (System.nanoTime() - start),
                        (double) (walWritten() - walBefore) / commits - ownWal);
            });
            IntStream.range(0, WRITERS).forEach(writer -> ledger.requireAll(writer, writers.sent(writer)));
            return new Result(
                    new Measured(Sample.of(runs, Run::rate), cpu.microsPer(writers.sent() - sentBefore)),
                    Sample.of(runs, Run::walBytes));
        }
    }

    private long walWritten() {
        return Long.parseLong(
                requireNonNull(stage.primary.query(Stage.DATABASE, "SELECT pg_current_wal_insert_lsn() - '0/0'")));
    }
}
