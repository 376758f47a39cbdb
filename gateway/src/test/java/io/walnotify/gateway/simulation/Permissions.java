package io.walnotify.gateway.simulation;

import io.walnotify.reader.RuleTable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Who may hear the channel c, as that changes on the primary. The other channels are open. */
final class Permissions {
    /** It has a grant whenever one is needed. */
    static final long TRUSTED = 12;

    static final long ONE = 10;
    static final long TWO = 11;

    private final List<RuleTable> states = new ArrayList<>(List.of(RuleTable.EMPTY));

    static RuleTable pick(Random random) {
        Map<Long, Set<String>> members = LongStream.of(ONE, TWO)
                .filter(role -> random.nextBoolean())
                .boxed()
                .collect(Collectors.toMap(role -> role, role -> Set.of("readers")));
        members.put(TRUSTED, Set.of("trusted"));
        return random.nextInt(4) == 0
                ? RuleTable.EMPTY
                : new RuleTable(
                        Set.of("c*"), Map.of("c", Set.of("readers"), "c*", Set.of("trusted")), members, Set.of());
    }

    void become(RuleTable now) {
        states.add(now);
    }

    /** The number of the present state. */
    int now() {
        return states.size() - 1;
    }

    /** What the states from one on have said. */
    Stream<Boolean> verdicts(int from, long role, String channel) {
        return states.stream()
                .skip(from)
                .map(rules -> !channel.equals("c")
                        || rules.protections().isEmpty()
                        || rules.memberships().containsKey(role));
    }

    boolean hasEverRefused(long role) {
        return verdicts(0, role, "c").anyMatch(allowed -> !allowed);
    }

    /** Unless this holds, the role must not hear it. */
    boolean hasAllowedSince(Commit.Note note, long role) {
        return verdicts(note.commit().permissions, role, note.channel()).anyMatch(allowed -> allowed);
    }

    boolean hasAlwaysAllowed(Commit.Note note, long role) {
        return verdicts(note.commit().permissions, role, note.channel()).allMatch(allowed -> allowed);
    }
}
