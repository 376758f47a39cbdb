package io.walnotify.it.module;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.stock.LibrariesIT;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Program;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.postgresql.PGNotification;

/** Unmodified libraries that connect straight to the primary, and so go on hearing it, while others hear the copies. */
@Tag("clients")
@Execution(ExecutionMode.CONCURRENT)
class CapturedLibrariesIT {
    @Test
    void theirNotificationsArriveInKafkaAndOnAStandby() {
        try (Postgres primary = Shared.primaryWithModule(Map.of());
                Postgres standby = Shared.SANDBOX.standbyOf(primary)) {
            Database database = Database.capturing(primary, "both");
            try (Deployment connector = Deployment.exactlyOnce(database, Map.of("topic.routes", "jobs:insert=jobs"));
                    RunningGateway gateway = RunningGateway.onStandby(database, standby);
                    Client news = gateway.connect().execute("LISTEN news");
                    Client jobs = gateway.connect().execute("LISTEN \"jobs:insert\"")) {
                Program cable = LibrariesIT.start("ruby", "action_cable.rb", database.uri());
                assertThat(news.awaitHeard(1))
                        .extracting(PGNotification::getParameter)
                        .containsExactly("\"it's own\"");
                database.execute("NOTIFY news, '\"from the primary\"'");
                assertThat(Cli.finish(cable).assertSucceeded().lines()).containsExactly("it's own", "from the primary");
                assertThat(connector.topics().await(".news", 2))
                        .extracting(ConsumerRecord::value)
                        .containsExactly("\"it's own\"", "\"from the primary\"");

                assertThat(Cli.finish(LibrariesIT.start("node", "graphile_worker.js", database.uri()))
                                .assertSucceeded()
                                .lines())
                        .containsExactly("job 1", "job 2", "job 3");
                // Its migrations send one too.
                assertThat(connector.topics().await(".jobs", 4))
                        .extracting(ConsumerRecord::value)
                        .isEqualTo(jobs.awaitHeard(4).stream()
                                .map(PGNotification::getParameter)
                                .toList())
                        .last()
                        .asString()
                        .contains("\"count\":1");
            }
        }
    }
}
