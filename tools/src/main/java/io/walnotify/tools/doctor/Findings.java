package io.walnotify.tools.doctor;

import io.walnotify.WalNotifyException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Collects what the checks find. */
final class Findings {
    private final List<Finding> found = new ArrayList<>();

    void accept(Finding finding) {
        found.add(finding);
    }

    /** Runs a check. If the server refuses one of its queries, as managed platforms do, it counts as skipped and the rest go on. */
    void attempt(String check, Runnable queries) {
        try {
            queries.run();
        } catch (WalNotifyException e) {
            if (e.kind() == WalNotifyException.Kind.UNAVAILABLE) {
                throw e;
            }
            accept(new Finding(Finding.Level.SKIPPED, check, e.getMessage(), List.of()));
        }
    }

    /** The most serious come first. */
    List<Finding> sorted() {
        return found.stream().sorted(Comparator.comparing(Finding::level)).toList();
    }
}
