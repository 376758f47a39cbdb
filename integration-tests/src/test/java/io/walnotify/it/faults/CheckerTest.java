package io.walnotify.it.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.faults.ListenerSession.Ending;
import io.walnotify.it.faults.Violation.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Plants each kind of damage in a small history. {@code 3.1b} is notification 1 of transaction 3, on channel b.
 * Transactions 3 and 4 committed at the same moment, and a savepoint rolled back 5.0.
 */
class CheckerTest {
    private static final List<Commit> LEDGER = List.of(
            new Commit(1, 0, clock(0, 0), notes("1.0a 1.1a")),
            new Commit(2, 1, clock(1, 0), notes("2.0b")),
            new Commit(3, 0, clock(1, 2), notes("3.0a 3.1b")),
            new Commit(4, 1, clock(1, 2), notes("4.0a")),
            new Commit(5, 0, clock(3, 4), notes("5.1a 5.2a")));
    private static final String ALL = "1.0a 1.1a 2.0b 3.0a 3.1b 4.0a 5.1a 5.2a";

    /** A slash ends a Kafka transaction. */
    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
            intact,                   1.0a 1.1a 2.0b / 3.0a 3.1b / 4.0a 5.1a 5.2a,
            the other tie,            1.0a 1.1a 2.0b / 4.0a / 3.0a 3.1b 5.1a 5.2a,
            a lost transaction,       1.0a 1.1a / 3.0a 3.1b / 4.0a 5.1a 5.2a,           LOST
            a lost half,              1.0a 1.1a 2.0b / 3.0a / 4.0a 5.1a 5.2a,           LOST
            a lost end,               1.0a 1.1a 2.0b / 3.0a 3.1b / 4.0a 5.1a,           LOST
            a repeat,                 1.0a 1.1a 2.0b 2.0b / 3.0a 3.1b / 4.0a 5.1a 5.2a, REPEATED
            a swap of transactions,   1.0a 1.1a / 3.0a 3.1b 2.0b / 4.0a 5.1a 5.2a,      OUT_OF_ORDER
            a swap inside one,        1.1a 1.0a 2.0b / 3.0a 3.1b / 4.0a 5.1a 5.2a,      OUT_OF_ORDER
            torn across topics,       1.0a 1.1a 2.0b 3.0a / 3.1b / 4.0a 5.1a 5.2a,      TORN
            torn within a topic,      1.0a / 1.1a 2.0b / 3.0a 3.1b / 4.0a 5.1a 5.2a,    TORN
            a rolled-back savepoint,  1.0a 1.1a 2.0b / 3.0a 3.1b / 4.0a 5.0a 5.1a 5.2a, NEVER_COMMITTED
            a rolled-back whole,      1.0a 1.1a 2.0b / 3.0a 3.1b / 4.0a 5.1a 5.2a 6.0a, NEVER_COMMITTED
            a copy on another topic,  1.0a 1.1a 2.0b 2.0c / 3.0a 3.1b / 4.0a 5.1a 5.2a, NEVER_COMMITTED
            """)
    void judgesTopics(String name, String records, Kind expected) {
        assertFinds(expected, Checker.check(LEDGER, published(records), List.of()));
    }

    /** The number is the last transaction that was visible after the LISTEN. */
    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
            intact,                    0, OPEN,         1.0a 1.1a 2.0b 3.0a 3.1b 4.0a 5.1a 5.2a,
            a late start,              2, OPEN,         3.0a 3.1b 4.0a 5.1a 5.2a,
            more than is owed,         2, OPEN,         2.0b 3.0a 3.1b 4.0a 5.1a 5.2a,
            a disconnection,           0, DISCONNECTED, 1.0a 1.1a 2.0b,
            one inside a transaction,  0, DISCONNECTED, 1.0a 1.1a 2.0b 3.0a,
            commits lost in failover,  0, FAILED_OVER,      1.0a 1.1a 2.0b 6.0a 7.0b,
            a lost start,              1, DISCONNECTED, 3.0a 3.1b,                                LOST
            a lost middle,             0, DISCONNECTED, 1.0a 1.1a 3.0a 3.1b,                      LOST
            a lost end,                0, OPEN,         1.0a 1.1a 2.0b 3.0a 3.1b 4.0a,            LOST
            a lost tie,                0, DISCONNECTED, 1.0a 1.1a 2.0b 4.0a,                      LOST
            a repeat,                  0, DISCONNECTED, 1.0a 1.1a 2.0b 2.0b,                      REPEATED
            a swap across channels,    0, DISCONNECTED, 2.0b 1.0a 1.1a,                           OUT_OF_ORDER
            a swap inside one,         0, DISCONNECTED, 1.0a 1.1a 2.0b 3.1b 3.0a,                 OUT_OF_ORDER
            a swapped tie,             2, DISCONNECTED, 4.0a 3.0a 3.1b,                           OUT_OF_ORDER
            ties interleaved,          2, DISCONNECTED, 3.0a 4.0a 3.1b,                           OUT_OF_ORDER
            torn at the start,         1, DISCONNECTED, 1.1a 2.0b,                                TORN
            torn in the middle,        0, DISCONNECTED, 1.0a 1.1a 2.0b 3.0a 4.0a,                 TORN
            torn at the end,           0, OPEN,         1.0a 1.1a 2.0b 3.0a 3.1b 4.0a 5.1a,       TORN
            a hole before a break,     0, DISCONNECTED, 1.0a 1.1a 2.0b 3.1b,                      TORN
            never committed,           0, DISCONNECTED, 1.0a 1.1a 6.0a,                           NEVER_COMMITTED
            the same before failover,  0, FAILED_OVER,      1.0a 1.1a 6.0a 2.0b,                      NEVER_COMMITTED
            """)
    void judgesListeners(String name, int visible, Ending ending, String heard, Kind expected) {
        ListenerSession session =
                new ListenerSession(name, List.of("a", "b"), clock(visible, visible), notes(heard), ending);

        assertFinds(expected, Checker.check(LEDGER, published(ALL), List.of(session)));
    }

    private static void assertFinds(Kind expected, List<Violation> violations) {
        assertThat(violations.stream().map(Violation::kind).distinct())
                .as(violations.toString())
                .containsExactlyElementsOf(Stream.ofNullable(expected).toList());
    }

    private static List<Published> published(String text) {
        List<Published> published = new ArrayList<>();
        for (String transaction : text.split(" / ", -1)) {
            int id = published.size();
            notes(transaction).forEach(note -> published.add(new Published(note, id)));
        }
        return published;
    }

    private static List<Note> notes(String text) {
        return Stream.of(text.split(" "))
                .map(note -> Note.parse(note.substring(3), note.substring(0, 3).replace('.', ':')))
                .toList();
    }

    private static VectorClock clock(Integer... latest) {
        return new VectorClock(List.of(latest));
    }
}
