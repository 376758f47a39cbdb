package io.walnotify.it.faults;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The evidence that a run leaves.
 *
 * @param acknowledged the transactions with notifications whose COMMIT returned
 * @param interventions what an operator had to do, beyond starting what was killed and carrying out failovers
 * @param endings how many listeners' connections were ended with each SQLSTATE
 * @param plugins those of the primary's slots at the end
 */
record Outcome(
        List<Commit> ledger,
        Set<Integer> acknowledged,
        List<Published> published,
        List<ListenerSession> sessions,
        List<ListenerSession> stockSessions,
        Resumers.Result resumers,
        Subscribers.Result subscribers,
        Losses.Result losses,
        List<String> interventions,
        Map<String, Long> endings,
        List<String> plugins) {

    long notifications() {
        return ledger.stream().mapToLong(commit -> commit.notes().size()).sum();
    }

    /** The commits that PostgreSQL itself lost, by a restore or by failing over to a standby that lacked them. */
    long lostInFailovers() {
        return acknowledged.size()
                - ledger.stream()
                        .filter(commit -> acknowledged.contains(commit.id()))
                        .count();
    }

    String summary() {
        return String.format(
                Locale.ROOT,
                """
                Committed: %,d notifications in %,d transactions
                Acknowledged, and then lost by PostgreSQL in a failover or a restore: %,d transactions
                Gaps accepted, after the loss of published commits: %d
                Topics: %,d records in %,d Kafka transactions
                Listeners: %,d notifications on %,d connections, ended by SQLSTATE: %s
                Listeners to stock NOTIFY: %,d notifications on %,d connections
                Resuming listeners: %,d notifications, %,d resumes, %,d refusals
                Subscriptions: %,d notifications on %,d connections, %,d repeats and at most %,d on one, %,d gaps reported
                Operator actions: %d""",
                notifications(),
                ledger.size(),
                lostInFailovers(),
                losses.acceptedGaps(),
                published.size(),
                published.stream()
                        .mapToLong(Published::kafkaTransaction)
                        .distinct()
                        .count(),
                sessions.stream().mapToLong(session -> session.notes().size()).sum(),
                sessions.size(),
                endings,
                stockSessions.stream()
                        .mapToLong(session -> session.notes().size())
                        .sum(),
                stockSessions.size(),
                resumers.sessions().stream()
                        .mapToLong(session -> session.notes().size())
                        .sum(),
                resumers.resumes(),
                resumers.refusals(),
                subscribers.sessions().stream()
                        .mapToLong(session -> session.notes().size())
                        .sum(),
                subscribers.connections(),
                subscribers.repeats(),
                subscribers.mostRepeats(),
                subscribers.gaps(),
                interventions.size());
    }

    /** The listeners to stock NOTIFY are owed only what the writers that use it have sent. */
    List<Violation> violations() {
        List<Commit> withStock = ledger.stream()
                .filter(commit -> commit.writer() < Writers.WITH_STOCK)
                .toList();
        Set<Integer> ids = withStock.stream().map(Commit::id).collect(Collectors.toSet());
        List<Published> kept = published.stream()
                .filter(record -> !losses.erased().contains(record.note().transaction()))
                .toList();
        List<Published> theirs = kept.stream()
                .filter(record -> ids.contains(record.note().transaction()))
                .toList();
        Map<Boolean, List<ListenerSession>> onCopies = Stream.concat(
                        resumers.sessions().stream(), subscribers.sessions().stream())
                .collect(Collectors.partitioningBy(session ->
                        Set.of(Resumers.ON_COPIES, Subscribers.ON_COPIES).contains(session.name())));
        return Stream.of(
                        Checker.check(ledger, kept, surviving(sessions, onCopies.get(false))),
                        resumers.falseRefusals(),
                        subscribers.falseGaps(),
                        losses.aheadOfData(),
                        Checker.check(withStock, theirs, surviving(stockSessions, onCopies.get(true))))
                .flatMap(List::stream)
                .distinct()
                .toList();
    }

    private List<ListenerSession> surviving(List<ListenerSession> some, List<ListenerSession> more) {
        return Stream.concat(some.stream(), more.stream())
                .map(session -> session.endingBefore(losses.erased()))
                .toList();
    }
}
