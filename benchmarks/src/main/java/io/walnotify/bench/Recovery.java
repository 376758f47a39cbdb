package io.walnotify.bench;

import io.walnotify.bench.load.Endpoint;
import io.walnotify.bench.load.Listeners;
import io.walnotify.bench.report.Report;
import io.walnotify.bench.report.Row;
import io.walnotify.bench.report.Sample;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** How soon a gateway that hears 99,000 stock channels serves LISTEN again, after its connection to the primary has broken. */
final class Recovery {
    private static final Listeners.Shape ALL = new Listeners.Shape(1, 99, true, 999);
    private static final String PEER = "one connection's LISTEN to 10,000";

    /** A gateway takes channels that were asked for just before a break to be still in demand. */
    private static final Duration SETTLING = Duration.ofSeconds(6);

    private record Run(double first, double all) {}

    private final Stage stage;
    private final Endpoint gateway;
    private Listeners listeners;

    private Recovery(Stage stage, Endpoint gateway) throws IOException {
        this.stage = stage;
        this.gateway = gateway;
        listeners = new Listeners(gateway, ALL);
    }

    static void run(Stage stage, Report report) throws IOException {
        Sample direct = stage.method.sample(() -> {
            long start = System.nanoTime();
            new Listeners(stage.endpoint, new Listeners.Shape(1, 1, false, 9999)).close();
            return secondsSince(start);
        });
        try (Stage.Gateway gateway = stage.gatewayWithDefaults()) {
            Recovery suite = new Recovery(stage, gateway.endpoint());
            List<Run> runs = stage.method.repeat(suite::breakAndListen);
            suite.listeners.close();
            String name = "After a break with 99,000 stock channels, until ";
            report.add(new Row(name + "a LISTEN is served", "s", PEER, direct, Sample.of(runs, Run::first), false));
            report.add(new Row(name + "all are listened to", "s", PEER, direct, Sample.of(runs, Run::all), false));
        }
    }

    private Run breakAndListen() throws IOException {
        LockSupport.parkNanos(SETTLING.toNanos());
        long start = System.nanoTime();
        stage.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'walnotify listener'");
        listeners.awaitEnd();
        Listeners first = new Listeners(gateway, new Listeners.Shape(1, 1, false, 0));
        double served = secondsSince(start);
        first.close();
        listeners = new Listeners(gateway, ALL);
        return new Run(served, secondsSince(start));
    }

    private static double secondsSince(long start) {
        return (System.nanoTime() - start) / 1e9;
    }
}
