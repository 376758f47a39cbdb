package io.walnotify.it.faults;

import io.walnotify.DatabaseUrl;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.ExaminedDatabase;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.TcpProxy;
import io.walnotify.it.fixture.Wait;
import io.walnotify.replay.Slots;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Sandbox;
import io.walnotify.tools.doctor.Finding;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A primary and an asynchronous standby, set up for failover as the manual says. Clients know two addresses, each a
 * proxy. After a failover a new standby takes the address of the lost primary.
 */
final class Cluster implements AutoCloseable {
    /** Once it is built, the servers have the module: writers are captured, and slots use its plugin. */
    static final boolean WITH_MODULE = Sandbox.hasModule(Sandbox.defaultMajor());

    private final List<TcpProxy> proxies;
    private final List<Postgres> servers = new ArrayList<>();
    private final Set<Integer> failedOverPorts = new HashSet<>();
    private final List<Instant> gatewaySlotLosses = new ArrayList<>();
    private volatile Database database;
    private Postgres standby;
    private int switchovers;

    Cluster() {
        // With fsync, a kill can fall between the write of a commit and its flush.
        Map<String, String> settings = Map.of("max_wal_size", "128MB", "fsync", "on");
        Postgres primary = WITH_MODULE ? Shared.primaryWithModule(settings) : Shared.SANDBOX.primary(settings);
        servers.add(primary);
        database = WITH_MODULE ? Database.capturing(primary, "both") : Database.installed(primary);
        Ledger.create(database, Writers.COUNT);
        addStandby();
        proxies = List.of(new TcpProxy(primary), new TcpProxy(standby));
    }

    /** The database on the current primary. */
    Database database() {
        return database;
    }

    Postgres primary() {
        return database.server();
    }

    Postgres standby() {
        return standby;
    }

    List<TcpProxy> proxies() {
        return proxies;
    }

    /** A URL with both addresses. */
    String uri() {
        return uri(proxies.toArray(TcpProxy[]::new));
    }

    String uri(TcpProxy... hosts) {
        return TcpProxy.uri(database.name(), hosts);
    }

    Set<Integer> failedOverPorts() {
        return failedOverPorts;
    }

    /** The manual's test. A new standby's copy of the slot counts once the slot has moved past the standby's start. */
    boolean isReadyForFailover() {
        database.execute("SELECT pg_log_standby_snapshot()");
        return "t"
                .equals(new Database(standby, database.name())
                        .slotState("synced AND NOT temporary AND invalidation_reason IS NULL"));
    }

    /** Promotes the standby in place of a primary that is dead, and makes a new standby. */
    void replacePrimary() {
        Postgres lost = primary();
        promote();
        database = new Database(standby, database.name());
        lost.close();
        addStandby();
        proxies.get(failedOverPorts.size() % 2).redirectTo(standby);
        failedOverPorts.add(lost.port());
    }

    /** Has the servers change roles, and applies doctor's fix for the slot that the former primary is left with. */
    void switchOver() {
        Postgres former = primary();
        String formerSlot = standby.query("postgres", "SHOW primary_slot_name");
        // A standby that has only just started again may not be streaming yet, and would miss the shutdown checkpoint.
        Wait.withinLimit()
                .until(() -> "streaming"
                        .equals(former.query(
                                "postgres",
                                "SELECT state FROM pg_stat_replication WHERE application_name = '" + formerSlot
                                        + "'")));
        former.stop();
        promote();
        database = new Database(standby, database.name());
        standby = former;
        String name = "rejoined_" + ++switchovers;
        standby.rejoin(primary(), name, Map.of("sync_replication_slots", "on"));
        standby.execute("postgres", "SELECT pg_drop_replication_slot('" + formerSlot + "')");
        primary().set("synchronized_standby_slots", name);
        List<String> stale = ExaminedDatabase.examine(standby.url(database.name())).stream()
                .filter(finding -> finding.check().equals("slot-stale"))
                .map(Finding::problem)
                .toList();
        if (!stale.isEmpty()) {
            Stream.of(database.slot(), Resumers.SLOT)
                    .filter(slot -> stale.stream().anyMatch(problem -> problem.contains(slot.quoted())))
                    .forEach(slot -> Slots.drop(DatabaseUrl.parse(standby.url(database.name())), slot));
            // The server would start the slot sync worker again only after a minute.
            standby.restart();
        }
        standby.awaitReplayOf(primary());
    }

    /** A promotion does not wait for the copy of the gateway's slot, which takes as long as its history to be complete. */
    private void promote() {
        if (standby.query(
                        "postgres",
                        "SELECT 1 FROM pg_replication_slots WHERE NOT temporary AND invalidation_reason IS NULL AND slot_name = '"
                                + Resumers.SLOT + "'")
                == null) {
            gatewaySlotLosses.add(Instant.now());
        }
        standby.promote();
    }

    List<Instant> gatewaySlotLosses() {
        return gatewaySlotLosses;
    }

    private void addStandby() {
        String name = "standby_" + servers.size();
        standby = Shared.SANDBOX.standbyOf(primary(), name, Map.of("sync_replication_slots", "on"));
        servers.add(standby);
        primary().set("synchronized_standby_slots", name);
        // What was published before that setting must reach the standby too.
        standby.awaitReplayOf(primary());
    }

    /** Of every server that there has been. */
    String log() {
        return servers.stream()
                .map(server -> "Port " + server.port() + "\n" + server.log())
                .collect(Collectors.joining());
    }

    @Override
    public void close() throws IOException {
        for (TcpProxy proxy : proxies) {
            proxy.close();
        }
        standby.close();
        primary().close();
    }
}
