package io.walnotify.it.faults;

import io.walnotify.it.faults.Violation.Kind;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** One topic's or connection's notifications, checked for what needs no knowledge of where they should start and end. */
final class Arrivals {
    private final Map<Integer, BitSet> numbers = new LinkedHashMap<>();
    private final String where;
    private final Consumer<Violation> violations;
    private VectorClock earlier = VectorClock.EMPTY;
    private Note previous;

    Arrivals(String where, List<Note> notes, Map<Integer, Commit> ledger, Consumer<Violation> violations) {
        this.where = where;
        this.violations = violations;
        for (Note note : notes) {
            Commit commit = ledger.get(note.transaction());
            if (commit == null || !commit.sent(note)) {
                report(Kind.NEVER_COMMITTED, note.toString());
            } else if (has(note)) {
                report(Kind.REPEATED, note.toString());
            } else {
                add(note, commit);
            }
        }
    }

    private void add(Note note, Commit commit) {
        boolean continues = previous != null && previous.transaction() == commit.id();
        if (continues
                ? note.number() < previous.number()
                : numbers.containsKey(commit.id()) || earlier.contains(commit)) {
            report(Kind.OUT_OF_ORDER, note + " came after " + previous);
        }
        if (!continues) {
            earlier = earlier.union(commit.saw());
        }
        numbers.computeIfAbsent(commit.id(), id -> new BitSet()).set(note.number());
        previous = note;
    }

    boolean has(Note note) {
        BitSet arrived = numbers.get(note.transaction());
        return arrived != null && arrived.get(note.number());
    }

    /** The ids of the transactions, in the order of their first arrival. */
    Set<Integer> transactions() {
        return numbers.keySet();
    }

    /** Whether something arrived that is known to have committed later. */
    boolean passed(Commit commit) {
        return earlier.contains(commit);
    }

    boolean endsIn(Commit commit) {
        return previous != null && previous.transaction() == commit.id();
    }

    void report(Kind kind, String detail) {
        violations.accept(new Violation(kind, where, detail));
    }
}
