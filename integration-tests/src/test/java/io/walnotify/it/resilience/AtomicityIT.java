package io.walnotify.it.resilience;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Kafka ends each transaction with a marker that takes an offset, so a skipped offset shows where one ended. */
class AtomicityIT {
    @AutoClose
    private final Database database = Database.installed();

    @AutoClose
    private final Deployment connector = Deployment.exactlyOnce(database, Map.of());

    @Test
    void aTransactionOfTheStatedSizeIsOneKafkaTransactionAcrossTopics() {
        for (int transaction = 0; transaction < 3; transaction++) {
            database.execute("SELECT count(walnotify.notify(c, '" + transaction
                    + " ' || i)) FROM generate_series(1, 12500) i, unnest('{a,b}'::text[]) c");
            if (transaction == 0) {
                // Transactions that arrive together may share a Kafka transaction, and all three would leave no end to
                // check.
                connector.topics().await(".a", 12_500);
            }
        }
        List<Integer> ends = transactionEnds(connector.topics().await(".a", 37_500));
        assertThat(ends)
                .contains(12_500)
                .isSubsetOf(12_500, 25_000)
                .isEqualTo(transactionEnds(connector.topics().await(".b", 37_500)));
    }

    @Test
    void smallTransactionsShareAKafkaTransaction() {
        connector.stop();
        database.execute(
                "SET synchronous_commit = off",
                "DO $$ BEGIN FOR i IN 1..5000 LOOP PERFORM walnotify.notify('a', i::text); COMMIT; END LOOP; END $$");
        connector.resume();
        assertThat(transactionEnds(connector.topics().await(".a", 5000))).hasSizeLessThan(500);
    }

    private static List<Integer> transactionEnds(List<ConsumerRecord<String, String>> records) {
        return IntStream.range(1, records.size())
                .filter(i -> records.get(i).offset() != records.get(i - 1).offset() + 1)
                .boxed()
                .toList();
    }
}
