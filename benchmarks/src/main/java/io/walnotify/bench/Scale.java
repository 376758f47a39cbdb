package io.walnotify.bench;

import static java.util.Objects.requireNonNull;

import io.walnotify.bench.load.BareBroadcaster;
import io.walnotify.bench.load.Endpoint;
import io.walnotify.bench.load.ListenerProcess;
import io.walnotify.bench.load.Logins;
import io.walnotify.bench.load.Writers;
import io.walnotify.bench.report.Report;
import io.walnotify.bench.report.Row;
import io.walnotify.bench.report.Sample;
import io.walnotify.sandbox.Program;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.awaitility.Awaitility;

/** Many listeners on several listen-only gateways, which are fed from Kafka through the connector's one slot. */
final class Scale {
    private static final int GATEWAYS = 8;
    private static final int MAX_LOGINS = 32;
    private static final int DIRECT_LOGINS = 3000;
    private static final int WARM_UP_BROADCASTS = 10;
    private static final int BROADCASTS = 10;

    @FunctionalInterface
    private interface Broadcast {
        void send(int sequence) throws IOException;
    }

    private Scale() {}

    static void run(Stage stage, Report report, int total) throws IOException {
        int each = total / GATEWAYS;
        Sample bare = bareLoop(stage, each);
        Endpoint standby = stage.endpoint.at(stage.standby().port());
        Sample direct =
                stage.method.sample(() -> Method.rate(() -> Logins.run(standby, DIRECT_LOGINS, GATEWAYS * MAX_LOGINS)));

        Connect connect = new Connect(stage, true);
        String slot = connect.newSlot();
        connect.deploy(Source.WALNOTIFY, slot, Map.of("log.topic.enabled", "true"));
        List<Stage.Gateway> gateways = Stream.generate(() -> stage.gateway(
                        "--listen-only",
                        "--max-logins=" + MAX_LOGINS,
                        "--kafka=" + connect.kafka.bootstrapServers(),
                        "--kafka-topic=" + slot + "-log"))
                .limit(GATEWAYS)
                .toList();
        List<Long> heapBefore =
                gateways.stream().map(gateway -> stage.heapInUse(gateway)).toList();

        long start = System.nanoTime();
        CpuMeter logins = new CpuMeter(stage);
        List<Program> listeners =
                listen(stage, gateways.stream().map(Stage.Gateway::endpoint).toList(), each);
        String name = String.format(Locale.ROOT, "%,d listeners on %d gateways", each * GATEWAYS, GATEWAYS);
        report.add(new Row(
                name + ", logging in",
                "logins/s",
                "no gateway",
                direct,
                new Sample(List.of(GATEWAYS * each * 1e9 / (System.nanoTime() - start))),
                false));
        report.add(
                name + ": a gateway's µs of processor time for a login",
                new Sample(List.of(requireNonNull(logins.microsPer(each).get("Gateway")))));
        report.add(
                name + ": kB of heap for each",
                new Sample(IntStream.range(0, GATEWAYS)
                        .mapToObj(i -> (stage.heapInUse(gateways.get(i)) - heapBefore.get(i)) / 1024.0 / each)
                        .toList()));
        try (Writers writer = new Writers(stage.endpoint, 1, Stage.withInsert(Stage.WAL), only -> "c")) {
            Broadcast commit = sequence -> writer.sendOne(System.nanoTime());
            broadcast(listeners, commit, 0, WARM_UP_BROADCASTS);
            CpuMeter cpu = new CpuMeter(stage);
            report.add(new Row(
                    name + ", until the last has heard a broadcast",
                    "ms",
                    "a bare loop",
                    bare,
                    broadcast(listeners, commit, WARM_UP_BROADCASTS, BROADCASTS),
                    false));
            report.add(
                    name + ": a gateway's µs of processor time for a delivery",
                    new Sample(List.of(requireNonNull(
                            cpu.microsPer((long) each * BROADCASTS).get("Gateway")))));
        }
        String slots = "SELECT count(*) FROM pg_replication_slots WHERE slot_type = 'logical'";
        report.add(
                name + ": slots",
                new Sample(List.of(stage.servers().stream()
                        .mapToDouble(server -> Double.parseDouble(requireNonNull(server.query(Stage.DATABASE, slots))))
                        .sum())));
    }

    private static Sample bareLoop(Stage stage, int each) throws IOException {
        List<Program> programs = new ArrayList<>();
        List<Socket> triggers = new ArrayList<>();
        for (int i = 0; i < GATEWAYS; i++) {
            int port = stage.sandbox.freePort();
            programs.add(java(stage, BareBroadcaster.class, List.of(Integer.toString(port), Integer.toString(each))));
            awaitLines(programs.subList(i, i + 1), 1);
            triggers.add(new Socket(InetAddress.getLoopbackAddress(), port));
        }
        List<Program> listeners = listen(
                stage,
                triggers.stream()
                        .map(trigger -> stage.endpoint.at(trigger.getPort()))
                        .toList(),
                each);
        programs.addAll(listeners);
        Broadcast write = sequence -> {
            byte[] message = BareBroadcaster.message(sequence);
            for (Socket trigger : triggers) {
                trigger.getOutputStream().write(message);
            }
        };
        broadcast(listeners, write, 0, WARM_UP_BROADCASTS);
        Sample times = broadcast(listeners, write, WARM_UP_BROADCASTS, BROADCASTS);
        programs.forEach(Program::kill);
        for (Socket trigger : triggers) {
            trigger.close();
        }
        return times;
    }

    private static List<Program> listen(Stage stage, List<Endpoint> servers, int each) {
        List<Program> listeners = servers.stream()
                .map(server -> java(stage, ListenerProcess.class, ListenerProcess.arguments(server, each)))
                .toList();
        awaitLines(listeners, 1);
        return listeners;
    }

    /** For each, the milliseconds until the last listener had it. */
    private static Sample broadcast(List<Program> listeners, Broadcast broadcast, int first, int count)
            throws IOException {
        List<Double> times = new ArrayList<>();
        for (int sequence = first; sequence < first + count; sequence++) {
            broadcast.send(sequence);
            int line = sequence + 1;
            awaitLines(listeners, line + 1);
            times.add(listeners.stream()
                            .mapToLong(each -> Long.parseLong(
                                    each.stdout().lines().toList().get(line)))
                            .max()
                            .orElseThrow()
                    / 1e6);
        }
        return new Sample(times);
    }

    private static void awaitLines(List<Program> programs, int count) {
        Awaitility.await()
                .pollInterval(Duration.ofMillis(200))
                .atMost(Duration.ofMinutes(30))
                .until(() -> {
                    programs.stream()
                            .filter(program -> !program.isAlive())
                            .findFirst()
                            .ifPresent(ended -> {
                                throw new IllegalStateException("A process has ended: " + ended.stderr());
                            });
                    return programs.stream()
                            .allMatch(program -> program.stdout()
                                            .chars()
                                            .filter(c -> c == '\n')
                                            .count()
                                    >= count);
                });
    }

    private static Program java(Stage stage, Class<?> main, List<String> arguments) {
        List<String> command = new ArrayList<>(List.of(
                Stage.javaTool("java"),
                "-Xmx256m",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                main.getName()));
        command.addAll(arguments);
        return stage.sandbox.launch(main.getSimpleName(), command, Map.of());
    }
}
