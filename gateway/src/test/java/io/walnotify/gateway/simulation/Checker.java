package io.walnotify.gateway.simulation;

import io.walnotify.hub.Hear;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Holds one listener to the guarantees. It knows only what has committed, what the servers have shown, and what the listener has asked
 * for and heard. It trusts no id and no position.
 */
final class Checker {
    /** The guarantees of the manual, that the rules on channels hold, and that a listener is served once the faults have ended. */
    enum Guarantee {
        TRANSACTIONAL,
        COMMIT_ORDER,
        FOLDING,
        NEVER_AHEAD_OF_THE_DATA,
        NEVER_A_SILENT_GAP,
        BOUNDED,
        PERMITTED,
        SERVED_AGAIN;

        void check(boolean holds, Supplier<String> detail) {
            if (!holds) {
                throw new AssertionError(this + ": " + detail.get());
            }
        }
    }

    /** One channel, from its LISTEN on. It may also hear what it is not owed, but only once and in order. */
    private static final class Interest {
        final Set<Commit.Note> heard = new HashSet<>();
        final Map<Commit.Way, Integer> last = new EnumMap<>(Commit.Way.class);
        Predicate<Commit.Note> owed = note -> false;

        /** The notes before this one had committed before its LISTEN was sent. */
        int firstNew;
    }

    private final String name;
    private final Cluster cluster;
    private final Hear hear;
    private final Map<String, Interest> interests = new TreeMap<>();

    /** The ways in which it need not hear anything, and may hear something twice. */
    private final Set<Commit.Way> unchecked = EnumSet.noneOf(Commit.Way.class);

    private Commit.Note lastFromWal;
    private int seam;

    Checker(String name, Cluster cluster, Hear hear) {
        this.hear = hear;
        this.name = name;
        this.cluster = cluster;
    }

    Set<String> channels() {
        return interests.keySet();
    }

    /** From now on, it may hear the channel. */
    void asksFor(String channel) {
        interests.putIfAbsent(channel, new Interest());
    }

    /** It is owed these too. */
    void owe(String channel, Predicate<Commit.Note> notes) {
        interests.get(channel).owed = interests.get(channel).owed.or(notes);
    }

    /** It is no longer owed some of what it was. */
    void waive(Predicate<String> channels, Predicate<Commit.Note> notes) {
        interests.forEach((channel, interest) ->
                interest.owed = channels.test(channel) ? interest.owed.and(notes.negate()) : interest.owed);
    }

    /** It turns from the queue to the copies, and those that have committed by now need not come in order. */
    void turnsToCopies() {
        seam = cluster.notes.size();
    }

    /** One from before the LISTEN may come through the queue too, since the feed may have started after its copy. */
    private boolean mayComeEitherWay(Commit.Note note) {
        return note.way() == Commit.Way.COPIED
                && hear.wal()
                && hear.stock()
                && (note.order() < seam || !interests.get(note.channel()).owed.test(note));
    }

    /** As on a server, it hears nothing that had committed before its LISTEN was sent. */
    void startsAt(String channel, int order) {
        interests.get(channel).firstNew = order;
        interests.get(channel).heard.forEach(this::requireNew);
    }

    private void requireNew(Commit.Note note) {
        Guarantee.COMMIT_ORDER.check(
                note.order() >= interests.get(note.channel()).firstNew,
                () -> name + " heard " + note + ", which committed before its LISTEN");
    }

    /** What it is owed by now, and has not heard. */
    List<Commit.Note> missing(Predicate<String> channels) {
        return cluster.ledger.stream()
                .flatMap(commit -> commit.notes.stream())
                .filter(note -> channels.test(note.channel()) && isMissing(note))
                .toList();
    }

    /** Call it when it has had an answer, before which a server would have sent these. */
    void requireHeardByNow(List<Commit.Note> notes, String request) {
        notes.forEach(note -> Guarantee.NEVER_A_SILENT_GAP.check(
                unchecked.contains(note.way()) || isStillHeard(note),
                () -> name + " had the answer to " + request + " without " + note));
    }

    void stopChecking(Commit.Way way) {
        unchecked.add(way);
    }

    /** {@code server} must have shown it at some time since {@code since}. */
    void heard(String channel, String payload, Server server, long since) {
        Commit.Note note = cluster.notes.get(payload);
        Interest interest = interests.get(channel);
        Guarantee.TRANSACTIONAL.check(
                note != null && note.channel().equals(channel) && interest != null,
                () -> name + " heard " + payload + " on " + channel
                        + ", which has not committed, or to which it does not listen");
        Guarantee.NEVER_AHEAD_OF_THE_DATA.check(
                server.hasShown(note.commit(), since),
                () -> name + " heard " + note + ", which " + server + " does not show");
        if (unchecked.contains(note.way())) {
            return;
        }
        requireNew(note);
        Guarantee.FOLDING.check(interest.heard.add(note), () -> name + " heard " + note + " twice");
        Guarantee.COMMIT_ORDER.check(
                mayComeEitherWay(note) || interest.last.getOrDefault(note.way(), -1) < note.order(),
                () -> name + " heard " + note + " after a later one");
        interest.last.merge(note.way(), note.order(), Math::max);
        Optional<Commit.Note> passed = firstMissing(
                other -> other.way() == note.way() && other.order() < note.order() && !mayComeEitherWay(other));
        (passed.filter(other -> other.channel().equals(channel)).isPresent()
                        ? Guarantee.NEVER_A_SILENT_GAP
                        : Guarantee.COMMIT_ORDER)
                .check(passed.isEmpty(), () -> name + " heard " + note + " without " + passed.orElseThrow());
        if (note.way() == Commit.Way.WAL) {
            Commit.Note before = lastFromWal;
            Guarantee.NEVER_A_SILENT_GAP.check(
                    before == null
                            || !isStillHeard(before)
                            || !before.commit().erased
                            || note.commit().erased
                            || note.order() < before.order(),
                    () -> name + " went on with " + note + " after " + before + ", which the server has lost");
            lastFromWal = note;
        }
    }

    private boolean isStillHeard(Commit.Note note) {
        return interests.containsKey(note.channel())
                && interests.get(note.channel()).heard.contains(note);
    }

    boolean lacks(Predicate<Commit.Note> due) {
        return firstMissing(due).isPresent();
    }

    /** Call it when the listener has had time to hear these. */
    void requireHeard(Predicate<Commit.Note> due) {
        Optional<Commit.Note> missing = firstMissing(due);
        Guarantee.NEVER_A_SILENT_GAP.check(
                missing.isEmpty(), () -> name + " is connected, and has not heard " + missing.orElseThrow());
    }

    private Optional<Commit.Note> firstMissing(Predicate<Commit.Note> among) {
        for (Commit commit : cluster.ledger) {
            for (Commit.Note note : commit.notes) {
                if (interests.containsKey(note.channel()) && among.test(note) && isMissing(note)) {

                    return Optional.of(note);
                }
            }
        }
        return Optional.empty();
    }

    private boolean isMissing(Commit.Note note) {
        Interest interest = interests.get(note.channel());
        return interest != null
                && !note.commit().erased
                && !unchecked.contains(note.way())
                && !interest.heard.contains(note)
                && interest.owed.test(note);
    }
}
