package io.walnotify.it.connect;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Shared;
import io.walnotify.sandbox.ConnectWorker;
import java.util.Map;
import org.junit.jupiter.api.Test;

class StandaloneIT {
    @Test
    void exactlyOnceIsRefusedAndTheOtherSampleRuns() {
        ConnectWorker worker =
                Shared.SANDBOX.connect(Shared.kafka(), Shared.workerOptions().withMode(ConnectWorker.Mode.STANDALONE));
        try (Database database = Database.installed()) {
            for (String boundary : new String[] {"connector", "poll"}) {
                var errors = worker.validate(
                        Deployment.config(Deployment.EXACTLY_ONCE, database, Map.of("transaction.boundary", boundary)));
                assertThat(errors).containsOnlyKeys("exactly.once.support");
                assertThat(errors.get("exactly.once.support"))
                        .singleElement()
                        .asString()
                        .contains("standalone", "connector-at-least-once.json");
            }

            // Such a worker validates its connectors at each start, so one that ran with Debezium's keys must still
            // pass.
            Map<String, String> config = Deployment.config(
                    Deployment.AT_LEAST_ONCE,
                    database,
                    Map.of("table.include.list", "public.outbox", "topic.creation.default.cleanup.policy", "compact"));
            config.put("log.topic.enabled", "true");
            try (Deployment connector = Deployment.start(Shared.kafka(), worker, config)) {
                database.execute("SELECT walnotify.notify('a', '1', 'k')");
                assertThat(connector.topics().valuesUntil("a", "1")).containsExactly("1");
                assertThat(worker.log()).contains("\"table.include.list\" is Debezium's");
            }
        } finally {
            worker.kill();
        }
    }
}
