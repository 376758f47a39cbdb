package io.walnotify.gateway.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.gateway.protocol.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class MemoryBudgetTest {
    private final MemoryBudget budget = new MemoryBudget(8_000_000, "add memory");
    private final List<String> evicted = new ArrayList<>();

    @Test
    void oneThatAsksTooMuchIsRefusedAndOthersGoOn() {
        MemoryBudget.Account large = open("large");
        large.set(5_000_000);

        assertThatThrownBy(() -> open("greedy").add(1_500_000))
                .hasMessageContaining("out of memory")
                .hasMessageContaining("add memory");
        assertThatThrownBy(() -> large.add(1_500_000)).isInstanceOf(Refusal.class);
        open("ordinary").set(200_000);
        assertThat(evicted).isEmpty();
    }

    @Test
    void whenAllIsTakenTheLargestMakesRoomOnce() {
        open("second").set(1_000_000);
        MemoryBudget.Account large = open("large");
        large.set(4_900_000);

        IntStream.range(0, 20).forEach(i -> open("ordinary").set(200_000));

        assertThat(evicted).containsExactly("large");
        large.close();
        assertThat(budget.used()).isBetween(5_000_000L, 5_100_000L);
    }

    @Test
    void newConnectionsAreRefusedWhileThoseThatAreThereStillHaveRoom() {
        MemoryBudget.Account first = open("first");

        assertThatThrownBy(() ->
                        Stream.generate(() -> open("one of many")).limit(10_000).toList())
                .isInstanceOf(Refusal.class);
        first.set(200_000);
        assertThat(evicted).isEmpty();
    }

    @Test
    void aNewcomerDoesNotTakeThePlaceOfAConnectionWithTls() {
        assertThatThrownBy(() ->
                        IntStream.range(0, 1000).forEach(i -> open("with TLS").add(48_000)))
                .isInstanceOf(Refusal.class);

        assertThat(evicted).isEmpty();
        assertThat(budget.used()).isLessThan(7_100_000);
    }

    @Test
    void whatIsNoLongerNeededIsGivenBack() {
        MemoryBudget.Account account = open("account");
        account.add(3_000_000);
        account.set(4000);
        assertThat(budget.used()).isLessThan(10_000);

        account.close();
        account.set(1_000_000);
        assertThat(budget.used()).isZero();
    }

    @Test
    void oneThatHoldsMuchCanStillReadItsAnswers() {
        MemoryBudget.Account large = open("large");
        large.set(6_000_000);
        large.addForOrdinaryWork(30_000);

        assertThat(budget.used()).isGreaterThan(6_030_000);
        assertThat(evicted).isEmpty();
    }

    private MemoryBudget.Account open(String name) {
        return budget.open(4000, refusal -> evicted.add(name));
    }
}
