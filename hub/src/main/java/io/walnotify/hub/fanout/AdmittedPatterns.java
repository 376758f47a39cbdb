package io.walnotify.hub.fanout;

import io.walnotify.Printable;
import io.walnotify.hub.Denial;
import io.walnotify.hub.channels.ChannelPattern;
import io.walnotify.hub.channels.PatternIndex;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** The part of an {@link Admission} that lets patterns in, and remembers them until every request has been decided. */
final class AdmittedPatterns {
    /** Each notification whose channel has their common start is tried against all of them. */
    private static final int MOST_ALIKE = 1000;

    private final Hub hub;
    private Set<String> keys = Set.of();

    AdmittedPatterns(Hub hub) {
        this.hub = hub;
    }

    /** Throws unless the patterns among these names can be served. */
    void admit(Collection<String> names) {
        List<String> asked = names.stream().filter(ChannelPattern::isKey).toList();
        if (asked.isEmpty()) {
            return;
        }
        requireServed();
        PatternIndex<String> added = new PatternIndex<>();
        for (String key : asked) {
            ChannelPattern pattern = ChannelPattern.ofKey(key);
            hub.update(state -> {
                if (state.log.find(key) == null) {
                    requireRoom(pattern, added.countAlike(pattern) + state.log.countPatternsLike(pattern));
                    added.put(pattern, key);
                }
            });
        }
        keys = keys.isEmpty() ? new HashSet<>() : keys;
        keys.addAll(asked);
    }

    private static void requireRoom(ChannelPattern pattern, int alike) {
        if (alike >= MOST_ALIKE) {
            throw new Denial(
                    Denial.Reason.TOO_MANY_CHANNELS,
                    "A database's listeners may have " + MOST_ALIKE
                            + " patterns with the same text before the first wildcard. Give "
                            + Printable.quote(pattern.text()) + " a longer start.");
        }
    }

    private void requireServed() {
        if (!hub.availability.servesPatterns()) {
            throw new Denial(
                    Denial.Reason.NO_PATTERNS,
                    "A pattern would miss stock NOTIFY, since the server's queue has no patterns. Have the walnotify module capture all of it "
                            + "with walnotify.capture, or start the gateway with --hear wal.");
        }
    }

    /** These channels, and the keys of the admitted patterns that are written the same. */
    List<String> addTo(Collection<String> written) {
        return Stream.concat(
                        written.stream(),
                        written.stream().map(ChannelPattern::key).filter(keys::contains))
                .toList();
    }

    /** Nothing has been kept for a pattern that was committed without a verdict. Call it under the hub's lock. */
    void requireAdmitted(String name) {
        if (ChannelPattern.isKey(name)) {
            requireServed();
            if (!keys.contains(name)) {
                throw new Denial(
                        Denial.Reason.NO_PATTERNS,
                        "a LISTEN has committed, and the gateway could not serve its pattern.");
            }
        }
    }

    void forget() {
        keys = Set.of();
    }
}
