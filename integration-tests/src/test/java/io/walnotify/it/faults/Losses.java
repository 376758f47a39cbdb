package io.walnotify.it.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Lsn;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * The faults that take away commits which have been published. Every reader must then stop with the cause, and an operator accepts
 * the connector's gap. Each fault starts and ends with a system that has recovered.
 */
final class Losses {
    /** Where the replica of the gateway on Kafka stands when its primary is lost. */
    enum Replica {
        BEHIND,
        AHEAD
    }

    /** What the servers had shown and then lost, how many gaps were accepted, and what a replica's gateway was wrong to deliver. */
    record Result(Set<Integer> erased, int acceptedGaps, List<Violation> aheadOfData) {}

    private final Cluster cluster;
    private final Deployment connector;
    private final Writers writers;
    private final TopicReader topics;
    private final Resumers resumers;
    private final Subscribers subscribers;
    private final Runnable awaitRecovery;
    private final Set<Integer> erased = new HashSet<>();
    private final List<Violation> aheadOfData = new ArrayList<>();
    private int acceptedGaps;

    /** Where the WAL ended when it was last lost. */
    private String lostEnd;

    Losses(
            Cluster cluster,
            Deployment connector,
            Writers writers,
            TopicReader topics,
            Resumers resumers,
            Subscribers subscribers,
            Runnable awaitRecovery) {
        this.subscribers = subscribers;
        this.cluster = cluster;
        this.connector = connector;
        this.writers = writers;
        this.topics = topics;
        this.resumers = resumers;
        this.awaitRecovery = awaitRecovery;
    }

    Result result() {
        return new Result(erased, acceptedGaps, aheadOfData);
    }

    /** The connector comes back only when the new WAL is as long as the old, so that its offset looks right. */
    void restore() {
        awaitRecovery.run();
        List<Postgres> servers = List.of(cluster.primary(), cluster.standby());
        Map<Postgres, Path> snapshots = new HashMap<>();
        writers.whilePaused(() -> {
            // Accepting the gap would otherwise repeat what the slot has yet to learn is stored.
            String end = walEnd();
            Wait.withinLimit()
                    .until(() -> "t".equals(cluster.database().slotState("confirmed_flush_lsn >= '" + end + "'")));
            servers.forEach(Postgres::stop);
            servers.forEach(server -> snapshots.put(server, server.snapshot()));
            servers.forEach(Postgres::start);
        });
        awaitRecovery.run();
        writers.whilePaused(() -> lose(() -> {
            connector.stop();
            servers.forEach(Postgres::kill);
            snapshots.forEach(Postgres::restore);
            servers.forEach(Postgres::start);
        }));
        writePastLostEnd();
        connector.resume();
        acceptGap(() -> {});
        awaitRecovery.run();
    }

    void failOver(Replica standing) {
        awaitRecovery.run();
        String slot = "replica_" + acceptedGaps;
        try (Postgres replica =
                Shared.SANDBOX.standbyOf(cluster.primary(), slot, Map.of("sync_replication_slots", "off"))) {
            Database onReplica = cluster.database().on(replica);
            if (standing == Replica.BEHIND) {
                replica.follow(cluster.standby(), slot);
            }
            String usual = resumers.onKafka.moveTo(onReplica.uri());
            awaitRecovery.run();

            cluster.primary().set("synchronized_standby_slots", "");
            cluster.standby().cutOff();
            if (standing == Replica.AHEAD) {
                cluster.database().execute(Database.filler(100_000));
            }
            int lost = writers.latest() + 1;
            Wait.withinLimit()
                    .until(() -> topics.latest() >= lost
                            && (standing == Replica.BEHIND || resumers.hasReachedOnKafka(lost)));
            writers.whilePaused(() -> {
                lose(() -> {
                    cluster.primary().kill();
                    cluster.replacePrimary();
                });
                if (standing == Replica.BEHIND) {
                    writePastLostEnd();
                    cluster.database().on(replica);
                } else {
                    replica.follow(cluster.primary(), slot);
                }
                // The copy of the slot is from before the cut, and would repeat what was published since.
                acceptGap(() -> {
                    cluster.database().awaitSlotFree();
                    cluster.database().slotState("pg_drop_replication_slot(slot_name)");
                });
            });

            int later = writers.latest() + 10;
            Wait.withinLimit()
                    .until(() -> topics.latest() >= later
                            && (standing == Replica.AHEAD || resumers.hasReachedOnKafka(later)));
            Set<Integer> delivered = new TreeSet<>(resumers.onKafka.delivered);
            delivered.removeAll(Ledger.ids(onReplica));
            delivered.forEach(id -> aheadOfData.add(
                    new Violation(Violation.Kind.AHEAD_OF_DATA, resumers.onKafka.name, "its replica lacks " + id)));
            resumers.onKafka.moveTo(usual);
        }
        Wait.withinLimit()
                .ignoreExceptions()
                .untilAsserted(() -> cluster.database().execute("SELECT pg_drop_replication_slot('" + slot + "')"));
        writePastLostEnd();
        awaitRecovery.run();
    }

    private void lose(Runnable loss) {
        Set<Integer> before = new HashSet<>(Ledger.ids(cluster.database()));
        lostEnd = walEnd();
        resumers.expectLossAfter(writers.latest());
        subscribers.expectLoss();
        loss.run();
        before.removeAll(Ledger.ids(cluster.database()));
        assertThat(before).as("the commits that the fault has taken away").isNotEmpty();
        erased.addAll(before);
    }

    private void acceptGap(Runnable whileStopped) {
        assertThat(connector.failure()).contains("without a gap");
        connector.stop();
        whileStopped.run();
        connector.acceptGap(cluster.database().slot());
        Wait.withinLimit().until(() -> connector.offset().has("lsn"));
        acceptedGaps++;
    }

    private void writePastLostEnd() {
        Wait.withinLimit().until(() -> {
            cluster.database().execute(Database.filler(10_000));
            return Lsn.parse(walEnd()).isAfter(Lsn.parse(lostEnd));
        });
    }

    private String walEnd() {
        return cluster.database().query("SELECT pg_current_wal_flush_lsn()");
    }
}
