package io.walnotify.it.subscriptions;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscribed;
import io.walnotify.it.fixture.TcpProxy;
import io.walnotify.it.fixture.Ticks;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.stock.LibrariesIT;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Program;
import io.walnotify.sandbox.Tuning;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/**
 * Three libraries that are given nothing but a URL, behind HAProxy and two gateways, while stock NOTIFY is sent twenty times a second. It prints
 * how many notifications each kind of outage has repeated.
 */
@Tag("clients")
@Execution(ExecutionMode.CONCURRENT)
class UnchangedLibrariesIT {
    private static final List<String> LIBRARIES = List.of("pg-listen", "postgres.js", "action-cable");

    private final List<Integer> ports = List.of(Shared.SANDBOX.freePort(), Shared.SANDBOX.freePort());
    private final List<Exporter> health = List.of(new Exporter(), new Exporter());
    private final RunningGateway[] gateways = new RunningGateway[2];
    private final Map<String, Program> libraries = new LinkedHashMap<>();
    private final Map<String, Integer> repeats = new HashMap<>();
    private volatile Database database;
    private String standbyUrl;
    private String primaryUrls;

    @Test
    void theyHearEverythingAcrossADeployAKillAHalfOpenLinkAndAFailover(@TempDir Path folder) throws IOException {
        try (Postgres primary = Shared.primaryWithModule(Map.of())) {
            database = Database.capturing(primary, "both");
            try (Postgres standby = Shared.SANDBOX.standbyOf(primary, "standby", Map.of())) {
                // So that the failover loses no commit that a writer was told of.
                primary.set("synchronous_standby_names", "standby");
                standbyUrl = database.on(standby).uri();
                primaryUrls = database.uri();
                run(folder, () -> {
                    primary.kill();
                    standby.promote();
                    database = new Database(standby, database.name());
                });
            }
        }
    }

    private void run(Path folder, Runnable failover) throws IOException {
        start(0);
        start(1);
        try (HaProxy balancer = HaProxy.start(folder, ports, health);
                TcpProxy link = new TcpProxy(balancer.port())) {
            Wait.withinLimit()
                    .ignoreExceptions()
                    .untilAsserted(() -> gateways[0].through(link).connect().close());
            for (String library : LIBRARIES) {
                String url = gateways[0].through(link).uri() + "?" + Subscribed.as(library);
                libraries.put(
                        library,
                        library.equals("action-cable")
                                ? LibrariesIT.start("ruby", "action_cable_recovering.rb", url)
                                : LibrariesIT.start("node", "recovering.js", library, url));
            }
            Wait.withinLimit()
                    .ignoreExceptions()
                    .until(() -> "3"
                            .equals(database.query(
                                    "SELECT count(*) FROM walnotify_subscriptions.places WHERE channel = 'news'")));
            try (Ticks ticks = new Ticks(() -> database, "pg_notify", "news")) {
                assertThat(repeatsOf("A deploy", ticks, () -> forEachGateway(RunningGateway::close)))
                        .containsOnly(0);
                repeatsOf("Two kills", ticks, () -> forEachGateway(RunningGateway::kill));
                repeatsOf("A half-open link", ticks, () -> {
                    link.dropTraffic();
                    ticks.awaitMore(6 * Ticks.A_SECOND);
                    link.abandonClients();
                });
                repeatsOf("A failover", ticks, failover);
            }
            assertThat(gateways)
                    .allSatisfy(gateway -> assertThat(gateway.command().log()).doesNotContain("may have missed"));
        } finally {
            libraries.values().forEach(Program::kill);
            Stream.of(gateways).forEach(RunningGateway::kill);
        }
    }

    private void forEachGateway(Consumer<RunningGateway> stop) {
        for (int i = 0; i < gateways.length; i++) {
            stop.accept(gateways[i]);
            assertThat(gateways[i].command().log()).doesNotContain("may have missed");
            start(i);
        }
    }

    private void start(int index) {
        gateways[index] = RunningGateway.startProcess(
                "-Xmx256m " + String.join(" ", Tuning.SHORT_LIVED.jvmOptions()),
                "Serving LISTEN",
                ports.get(index),
                standbyUrl,
                List.of(
                        RunningGateway.DEFAULT_HEARING,
                        "--primary=" + primaryUrls,
                        "--slot=gateway_" + index,
                        "--history=5min",
                        "--drain=5s",
                        health.get(index).option()));
        health.get(index).awaitHealth("200 ok");
    }

    /** Checks that each library has heard everything, and returns how many each has heard again. */
    private List<Integer> repeatsOf(String outage, Ticks ticks, Runnable cause) {
        awaitAllHeard(ticks);
        cause.run();
        awaitAllHeard(ticks);
        List<Integer> counts = new ArrayList<>();
        libraries.forEach((name, library) -> {
            List<String> lines = library.stdout().lines().toList();
            int total = lines.size() - Set.copyOf(lines).size();
            counts.add(total - repeats.getOrDefault(name, 0));
            repeats.put(name, total);
        });
        System.out.println(outage + " has repeated " + counts + " for " + LIBRARIES);
        return counts;
    }

    private void awaitAllHeard(Ticks ticks) {
        int last = ticks.awaitMore(Ticks.A_SECOND);
        List<String> sent = ticks.upTo(last).stream().map(Object::toString).toList();
        libraries.forEach((name, library) -> Wait.withinLimit()
                .untilAsserted(() -> assertThat(library.stdout().lines().toList())
                        .as(() -> name + ": " + library.stderr())
                        .containsAll(sent)));
    }
}
