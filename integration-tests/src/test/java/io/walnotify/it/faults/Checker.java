package io.walnotify.it.faults;

import io.walnotify.it.faults.ListenerSession.Ending;
import io.walnotify.it.faults.Violation.Kind;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;

/**
 * Compares what was received with what committed. It trusts nothing that walnotify says, such as ids or positions.
 *
 * <p>The ledger orders two transactions if one saw the other. It cannot order those that committed at the same moment,
 * so for them each listener must agree with the topics.
 */
final class Checker {
    private final Map<Integer, Commit> ledger = new TreeMap<>();
    private final Map<String, Map<Integer, Integer>> placesInTopic = new HashMap<>();
    private final List<Violation> violations = new ArrayList<>();

    private Checker(List<Commit> commits) {
        commits.forEach(commit -> ledger.put(commit.id(), commit));
    }

    static List<Violation> check(List<Commit> commits, List<Published> published, List<ListenerSession> sessions) {
        Checker checker = new Checker(commits);
        Note.CHANNELS.forEach(channel -> checker.checkTopic(channel, published));
        checker.checkAtomicity(published);
        sessions.forEach(checker::checkListener);
        return checker.violations;
    }

    private void checkTopic(String channel, List<Published> published) {
        List<Note> notes = published.stream()
                .map(Published::note)
                .filter(note -> note.channel().equals(channel))
                .toList();
        Arrivals arrivals = new Arrivals("topic " + channel, notes, ledger, violations::add);
        for (Commit commit : ledger.values()) {
            commit.notesOn(List.of(channel)).stream()
                    .filter(note -> !arrivals.has(note))
                    .forEach(note -> arrivals.report(Kind.LOST, note.toString()));
        }
        Map<Integer, Integer> places = new HashMap<>();
        arrivals.transactions().forEach(id -> places.put(id, places.size()));
        placesInTopic.put(channel, places);
    }

    private void checkAtomicity(List<Published> published) {
        Map<Integer, Set<Long>> carriers = new TreeMap<>();
        for (Published record : published) {
            carriers.computeIfAbsent(record.note().transaction(), id -> new HashSet<>())
                    .add(record.kafkaTransaction());
        }
        carriers.forEach((id, kafkaTransactions) -> {
            if (kafkaTransactions.size() > 1) {
                violations.add(new Violation(
                        Kind.TORN, "topics", id + " is in " + kafkaTransactions.size() + " Kafka transactions"));
            }
        });
    }

    private void checkListener(ListenerSession session) {
        Arrivals arrivals = new Arrivals(session.name(), surviving(session), ledger, violations::add);
        boolean open = session.ending() == Ending.OPEN;
        for (Commit commit : ledger.values()) {
            if (arrivals.transactions().contains(commit.id())) {
                List<Note> notes = commit.notesOn(session.channels());
                long heard = notes.stream().filter(arrivals::has).count();
                boolean cutShort = !open
                        && arrivals.endsIn(commit)
                        && notes.stream().limit(heard).allMatch(arrivals::has);
                if (heard < notes.size() && !cutShort) {
                    arrivals.report(Kind.TORN, "heard " + heard + " of " + notes.size() + " from " + commit.id());
                }
            } else if (!session.visible().contains(commit) && (open || arrivals.passed(commit))) {
                commit.notesOn(session.channels()).forEach(note -> arrivals.report(Kind.LOST, note.toString()));
            }
        }
        session.channels().forEach(channel -> checkAgainstTopic(arrivals, channel));
    }

    /** After a failover, the old primary's last commits may have gone with it. Nothing else may be missing from the ledger. */
    private List<Note> surviving(ListenerSession session) {
        List<Note> notes = session.notes();
        int end = notes.size();
        while (session.ending() == Ending.FAILED_OVER
                && end > 0
                && !ledger.containsKey(notes.get(end - 1).transaction())) {
            end--;
        }
        return notes.subList(0, end);
    }

    /** The transactions heard must be an unbroken stretch of the topic's. */
    private void checkAgainstTopic(Arrivals arrivals, String channel) {
        List<Integer> places = arrivals.transactions().stream()
                .map(placesInTopic.get(channel)::get)
                .filter(Objects::nonNull)
                .toList();
        if (!places.equals(places.stream().sorted().toList())) {
            arrivals.report(Kind.OUT_OF_ORDER, "the order differs from that of topic " + channel);
        }
        if (!places.isEmpty() && Collections.max(places) - Collections.min(places) >= places.size()) {
            arrivals.report(Kind.LOST, "topic " + channel + " has transactions between those heard");
        }
    }
}
