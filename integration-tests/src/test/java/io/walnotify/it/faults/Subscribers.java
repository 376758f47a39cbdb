package io.walnotify.it.faults;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** The listeners that have named subscriptions, on the gateways of the {@link Resumers}. */
final class Subscribers implements AutoCloseable {
    /** The listener to the module's copies of stock notifications. */
    static final String ON_COPIES = "subscriber on copies";

    /** After a loss of published commits, a gap is reported within this time. */
    private static final Duration AFTER_LOSS = Duration.ofSeconds(90);

    /** {@code mostRepeats} is the most that one connection has repeated. */
    record Result(
            List<ListenerSession> sessions,
            int connections,
            int repeats,
            int mostRepeats,
            int gaps,
            List<Violation> falseGaps) {}

    private final RestartedGateway onSlot;
    private final List<SubscribedListener> listeners;
    private final List<Instant> losses = new CopyOnWriteArrayList<>();

    Subscribers(Cluster cluster, Resumers resumers, Random seeds) {
        onSlot = resumers.onSlot;
        Supplier<VectorClock> visible = () -> Ledger.visible(cluster.database());
        listeners = List.of(
                new SubscribedListener(
                        "subscriber on Kafka", "", List.of(resumers.onKafka), visible, new Random(seeds.nextLong())),
                new SubscribedListener(
                        Cluster.WITH_MODULE ? ON_COPIES : "subscriber on either",
                        Cluster.WITH_MODULE ? "stock_" : "",
                        List.of(resumers.onSlot, resumers.onKafka),
                        visible,
                        new Random(seeds.nextLong())));
    }

    boolean haveReached(int transaction) {
        return listeners.stream().allMatch(listener -> listener.latest() >= transaction);
    }

    void expectLoss() {
        losses.add(Instant.now());
    }

    Result finish(List<Commit> ledger, Set<Integer> erased) {
        List<SubscribedListener.Result> all = listeners.stream()
                .map(listener -> listener.finish(ledger, erased))
                .toList();
        List<SubscribedListener.Gap> gaps =
                all.stream().flatMap(each -> each.gaps().stream()).toList();
        return new Result(
                all.stream().flatMap(each -> each.sessions().stream()).toList(),
                all.stream().mapToInt(SubscribedListener.Result::connections).sum(),
                all.stream().mapToInt(SubscribedListener.Result::repeats).sum(),
                all.stream()
                        .mapToInt(SubscribedListener.Result::mostRepeats)
                        .max()
                        .orElseThrow(),
                gaps.size(),
                gaps.stream()
                        .filter(gap -> !isTrue(gap))
                        .map(gap -> new Violation(
                                Violation.Kind.FALSE_REFUSAL,
                                gap.listener(),
                                gap.time() + " " + gap.gateway().name + ": " + gap.message()))
                        .toList());
    }

    /** The topic has everything unless commits were lost, and the slot has only ten seconds. */
    private boolean isTrue(SubscribedListener.Gap gap) {
        return (gap.gateway() == onSlot && gap.message().contains("does not reach back"))
                || losses.stream()
                        .anyMatch(
                                loss -> loss.isBefore(gap.time()) && gap.time().isBefore(loss.plus(AFTER_LOSS)));
    }

    String log() {
        return listeners.stream().map(SubscribedListener::log).collect(Collectors.joining());
    }

    @Override
    public void close() {
        listeners.forEach(SubscribedListener::close);
    }
}
