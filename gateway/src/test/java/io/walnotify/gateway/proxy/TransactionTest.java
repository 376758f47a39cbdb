package io.walnotify.gateway.proxy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.Command.Change;
import io.walnotify.gateway.sql.ListenSettings;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

class TransactionTest {
    private final Set<String> channels = new LinkedHashSet<>();
    private final Transaction transaction = committingTo(channels);

    /** The model copies the whole set at each savepoint, where the transaction keeps a list of changes. */
    @Test
    void randomStatementsCommitWhatAModelOfSnapshotsDoes() {
        Random random = new Random(1);
        List<String> committed = List.of();
        for (int run = 0; run < 2000; run++) {
            Set<String> model = new LinkedHashSet<>(committed);
            List<String> names = new ArrayList<>();
            List<List<String>> snapshots = new ArrayList<>();
            boolean failed = false;
            for (int left = random.nextInt(15); left > 0; left--) {
                String name = "n" + random.nextInt(3);
                int latest = names.lastIndexOf(name);
                int kind = random.nextInt(12);
                if (kind < 2 && latest >= 0) {
                    transaction.completed(new Command.RollbackTo(name));
                    model = new LinkedHashSet<>(snapshots.get(latest));
                    names.subList(latest + 1, names.size()).clear();
                    failed = false;
                } else if (failed || kind == 2) {
                    transaction.failed();
                    failed = true;
                } else if (kind == 3 && latest >= 0) {
                    transaction.completed(new Command.Release(name));
                    names.subList(latest, names.size()).clear();
                } else if (kind < 6) {
                    transaction.completed(new Command.Savepoint(name));
                    snapshots.add(names.size(), List.copyOf(model));
                    names.add(name);
                } else {
                    transaction.completed(subscribe(randomChange(random, name, model)));
                }
            }
            assertThat(channels).containsExactlyElementsOf(committed);

            boolean commits = random.nextInt(4) > 0;
            transaction.completed(commits ? new Command.Commit() : new Command.Rollback());

            committed = commits && !failed ? List.copyOf(model) : committed;
            assertThat(channels).containsExactlyElementsOf(committed);
        }
    }

    @Test
    void aForkKnowsThePastAndChangesNothing() {
        transaction.completed(subscribe(new Change(true, "a")));
        transaction.completed(new Command.Savepoint("s"));
        transaction.completed(subscribe(new Change(true, "b")));
        Set<String> tried = new HashSet<>();
        Transaction fork =
                transaction.fork(changes -> Listening.deltaOf(changes).applyTo(tried));

        fork.completed(new Command.RollbackTo("s"));
        fork.end();
        transaction.end();

        assertThat(tried).containsExactly("a");
        assertThat(channels).containsExactly("a", "b");
    }

    @Test
    void aTransactionCannotGrowWithoutLimit() {
        transaction.completed(
                new Command.Subscribe("DO", Collections.nCopies(200_000, Change.UNLISTEN_ALL), List.of()));

        assertThatThrownBy(() -> transaction.completed(subscribe(Change.UNLISTEN_ALL)))
                .isInstanceOf(Refusal.class)
                .hasMessageContaining("at most 200000");
    }

    private static Change randomChange(Random random, String channel, Set<String> model) {
        int kind = random.nextInt(8);
        if (kind == 0) {
            model.clear();
            return Change.UNLISTEN_ALL;
        }
        if (kind < 3) {
            model.remove(channel);
        } else {
            model.add(channel);
        }
        return new Change(kind >= 3, channel);
    }

    private static Transaction committingTo(Set<String> channels) {
        return new Transaction(
                ListenSettings.DEFAULT, changes -> Listening.deltaOf(changes).applyTo(channels));
    }

    private static Command subscribe(Change change) {
        return new Command.Subscribe("LISTEN", List.of(change), List.of());
    }
}
