package io.walnotify.reader;

import io.walnotify.Lsn;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** A server's timeline and its ancestors, oldest first. */
public record Timelines(int current, List<Ancestor> ancestors) {
    /** An earlier timeline, of which the server has the WAL before {@code end}. */
    public record Ancestor(int timeline, Lsn end) {}

    /** The history of a cluster that has never been promoted. */
    public static final Timelines FIRST = new Timelines(1, List.of());

    private static final Pattern ENTRY =
            Pattern.compile("^\\s*(\\d+)\\s+(\\p{XDigit}+/\\p{XDigit}+)", Pattern.MULTILINE);

    /** Reads a timeline history file. */
    public static Timelines parse(int current, String history) {
        return new Timelines(
                current,
                ENTRY.matcher(history)
                        .results()
                        .map(entry -> new Ancestor(Integer.parseInt(entry.group(1)), Lsn.parse(entry.group(2))))
                        .toList());
    }

    /** The timeline that holds the WAL a position vouches for: up to its LSN, and the commit record there if inside one. */
    public int timelineOf(Lsn lsn, boolean insideTransaction) {
        for (Ancestor ancestor : ancestors) {
            if (insideTransaction ? ancestor.end().isAfter(lsn) : !lsn.isAfter(ancestor.end())) {
                return ancestor.timeline();
            }
        }
        return current;
    }

    /** False if the server has been promoted, and has not said from where. */
    public boolean hasHistory() {
        return current == 1 || !ancestors.isEmpty();
    }

    /** Where the server left an earlier timeline, if that is one of its ancestors. */
    public Optional<Lsn> endOf(int timeline) {
        return ancestors.stream()
                .filter(ancestor -> ancestor.timeline() == timeline)
                .map(Ancestor::end)
                .findFirst();
    }
}
