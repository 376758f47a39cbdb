package io.walnotify.sandbox.demo;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class DemoOutputTest {
    private static final Message FIRST = new Message("orders", "1");
    private static final Message SECOND = new Message("orders", "2");
    private static final Message UNDONE = new Message("orders", "3");
    private static final Message OTHER = new Message("stock", "1");
    private static final Shop.Sent SENT = new Shop.Sent(List.of(FIRST, OTHER, SECOND), List.of(UNDONE));

    @Test
    void orderMattersOnlyWithinATopic() {
        assertThat(Audit.problems(SENT, List.of(OTHER, FIRST, SECOND))).isEmpty();
        assertThat(Audit.problems(SENT, List.of(SECOND, OTHER, FIRST)))
                .containsExactly("A topic's records are not in commit order");
    }

    @Test
    void aLossADuplicateAndARolledBackRecordAreEachNamed() {
        assertThat(Audit.problems(SENT, List.of(FIRST, FIRST, UNDONE, OTHER)))
                .containsExactly(
                        "Committed but not received: " + SECOND.line(),
                        "Received in excess: " + FIRST.line(),
                        "Rolled back but received: " + UNDONE.line());
    }

    @Test
    void theListenerMustHearEachOrderAndFindItsRow() {
        var found = new HeardOrder("1", "1 x cup");
        var early = new HeardOrder("2", null);

        assertThat(Audit.listenersProblems(List.of("1"), List.of(found))).isEmpty();
        assertThat(Audit.listenersProblems(List.of("1", "2"), List.of(found)))
                .singleElement()
                .asString()
                .contains("did not hear");
        assertThat(Audit.listenersProblems(List.of("1", "2"), List.of(found, early)))
                .containsExactly("Heard before the standby had the row: " + early.line());
    }

    @Test
    void controlCharactersNeverReachTheTerminal() {
        assertThat(new Message("t", "é\n\u001b[2J\u009b\\").line()).endsWith(" é\\n\\x1b[2J\\x9b\\\\");
    }
}
