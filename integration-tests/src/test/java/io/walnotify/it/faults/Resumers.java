package io.walnotify.it.faults;

import io.walnotify.SlotName;
import io.walnotify.sandbox.Kafka;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** A gateway on a slot, one on Kafka, and the listeners that resume on them. */
final class Resumers implements AutoCloseable {
    static final SlotName SLOT = new SlotName("gateway");
    /** The listener to the module's copies of stock notifications. */
    static final String ON_COPIES = "resumer on copies";

    private static final Duration HISTORY = Duration.ofSeconds(10);

    /** After a failover without the slot, a new one is made within this time, and the history before it is gone. */
    private static final Duration NEW_SLOT = Duration.ofSeconds(45);

    /** What the listeners heard, how often they resumed, and how often a gateway had to refuse them. */
    record Result(List<ListenerSession> sessions, int resumes, int refusals, List<Violation> falseRefusals) {}

    final RestartedGateway onSlot;
    final RestartedGateway onKafka;
    private final Cluster cluster;
    private final List<ResumingListener> listeners;

    /** No writer may have started, since the listeners are owed everything. */
    Resumers(Cluster cluster, Kafka kafka, String topicPrefix, Random seeds) {
        this.cluster = cluster;
        String history = "--history=" + HISTORY.toSeconds() + "s";
        onSlot = new RestartedGateway("gateway-slot", cluster.uri(), "--slot=" + SLOT, history);
        onKafka = new RestartedGateway(
                "gateway-kafka",
                cluster.uri() + "?target_session_attrs=prefer-standby",
                "--kafka=" + kafka.bootstrapServers(),
                "--kafka-topic=" + topicPrefix + "-log",
                history,
                "--primary=" + cluster.uri(),
                "--listen-only");
        Supplier<VectorClock> visible = () -> Ledger.visible(cluster.database());
        listeners = new ArrayList<>(List.of(
                new ResumingListener(
                        "resumer on the slot",
                        "",
                        Note.CHANNELS,
                        List.of(onSlot),
                        onKafka,
                        visible,
                        new Random(seeds.nextLong())),
                new ResumingListener(
                        "resumer on Kafka",
                        "",
                        Note.CHANNELS,
                        List.of(onKafka),
                        onKafka,
                        visible,
                        new Random(seeds.nextLong())),
                new ResumingListener(
                        "resumer on either",
                        "",
                        Note.CHANNELS.subList(0, 2),
                        List.of(onSlot, onKafka),
                        onKafka,
                        visible,
                        new Random(seeds.nextLong()))));
        if (Cluster.WITH_MODULE) {
            listeners.add(new ResumingListener(
                    ON_COPIES,
                    "stock_",
                    Note.CHANNELS,
                    List.of(onSlot, onKafka),
                    onKafka,
                    visible,
                    new Random(seeds.nextLong())));
        }
    }

    boolean haveReached(int transaction) {
        return listeners.stream().allMatch(listener -> listener.latest() >= transaction);
    }

    /** Whether the listener that keeps to the gateway on Kafka has heard this transaction, or a later one. */
    boolean hasReachedOnKafka(int transaction) {
        return listeners.get(1).latest() >= transaction;
    }

    void expectLossAfter(int transaction) {
        listeners.forEach(listener -> listener.expectLossAfter(transaction));
        cluster.gatewaySlotLosses().add(Instant.now());
    }

    Result finish() {
        List<ListenerSession> sessions = listeners.stream()
                .flatMap(listener -> listener.finish().stream())
                .toList();
        List<ResumingListener.Refusal> refusals = listeners.stream()
                .flatMap(listener -> listener.refusals().stream())
                .toList();
        return new Result(
                sessions,
                listeners.stream().mapToInt(ResumingListener::resumes).sum(),
                refusals.size(),
                refusals.stream()
                        .filter(refusal -> !isTrue(refusal))
                        .map(refusal -> new Violation(
                                Violation.Kind.FALSE_REFUSAL,
                                refusal.gateway().name,
                                refusal.time() + " " + refusal.message()))
                        .toList());
    }

    /** The topic has everything, and refusals that follow a loss of commits are not counted, so only the slot's history can fall short. */
    private boolean isTrue(ResumingListener.Refusal refusal) {
        boolean expired = refusal.lastCommit().plus(HISTORY).isBefore(refusal.time());
        boolean slotWasLost = cluster.gatewaySlotLosses().stream()
                .anyMatch(loss ->
                        loss.isBefore(refusal.time()) && refusal.lastCommit().isBefore(loss.plus(NEW_SLOT)));
        return refusal.gateway() == onSlot
                && refusal.message().contains("does not reach back")
                && (expired || slotWasLost);
    }

    void saveLogs(Path folder) throws IOException {
        for (RestartedGateway gateway : List.of(onSlot, onKafka)) {
            Files.writeString(folder.resolve(gateway.name + ".log"), gateway.log());
        }
        Files.writeString(
                folder.resolve("resumers.log"),
                listeners.stream().map(ResumingListener::log).collect(Collectors.joining()));
    }

    @Override
    public void close() {
        try (onSlot;
                onKafka) {
            listeners.forEach(ResumingListener::close);
        }
    }
}
