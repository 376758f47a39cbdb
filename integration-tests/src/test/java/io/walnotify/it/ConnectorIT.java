package io.walnotify.it;

import static io.walnotify.it.fixture.Subscription.header;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.fasterxml.jackson.databind.JsonNode;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ConnectorIT {
    @AutoClose
    private final Database database = Database.installed();

    @Test
    void aRecordHasThePayloadKeyHeadersAndCommitTime() {
        try (Deployment connector = Deployment.exactlyOnce(database, Map.of());
                Receiver receiver = Receiver.of(database)) {
            database.execute(
                    "SELECT walnotify.notify('orders', 'päy\"load')",
                    "SELECT walnotify.notify('orders', '', 'k', '{\"trace\": \"a\\\"b\", \"none\": null}')");
            Notification first = receiver.nextNotification();

            var records = connector.topics().await(".orders", 2);
            assertThat(records)
                    .extracting(ConsumerRecord::key, ConsumerRecord::value)
                    .containsExactly(tuple("orders", "päy\"load"), tuple("k", ""));
            assertThat(records.get(0).timestamp()).isEqualTo(first.time().toEpochMilli());
            assertThat(header(records.get(0), "walnotify.id")).isEqualTo(first.id());
            assertThat(records.get(1).headers())
                    .extracting(header -> header.key())
                    .containsExactlyInAnyOrder("walnotify.id", "walnotify.channel", "trace", "none");
            assertThat(header(records.get(1), "walnotify.channel")).isEqualTo("orders");
            assertThat(header(records.get(1), "trace")).isEqualTo("a\"b");
        }
    }

    @Test
    void oddChannelsGetTopicsOfTheirOwnThatKafkaAccepts() {
        List<String> channels = List.of("a_b", "a.b", "A_B", "a b", "..", "日本語", "x/../y\n", "é".repeat(31));
        try (Deployment connector = Deployment.exactlyOnce(database, Map.of())) {
            channels.forEach(channel -> database.send(channel, channel));
            var records =
                    connector.topics().await(record -> header(record, "walnotify.channel") != null, channels.size());
            assertThat(records).extracting(ConsumerRecord::topic).doesNotHaveDuplicates();
            assertThat(records).extracting(ConsumerRecord::value).containsExactlyInAnyOrderElementsOf(channels);
            assertThat(records)
                    .allSatisfy(record ->
                            assertThat(header(record, "walnotify.channel")).isEqualTo(record.value()));
        }
    }

    @Test
    void channelsAreFilteredAndRouted() {
        var settings = Map.of(
                "channel.include",
                "user_.*|end",
                "channel.exclude",
                "user_0",
                "topic.routes",
                "user_\\d{1,3}=users, end=users");
        try (Deployment connector = Deployment.exactlyOnce(database, settings)) {
            List.of("other", "user_1", "user_0", "user_22", "end").forEach(channel -> database.send(channel, channel));
            assertThat(connector.topics().valuesUntil("users", "end")).containsExactly("user_1", "user_22", "end");
            assertThat(connector.topics().topics())
                    .containsOnly(database.name() + ".users", database.name() + "-heartbeat");
        }
    }

    @Test
    void theEnvelopeHasEveryField() {
        var settings = Map.of(
                "value.format", "envelope",
                "value.converter", "org.apache.kafka.connect.json.JsonConverter",
                "value.converter.schemas.enable", "false");
        try (Deployment connector = Deployment.exactlyOnce(database, settings)) {
            database.execute("SELECT walnotify.notify('c', 'p', 'k', '{\"h\": \"v\"}')");
            var record = connector.topics().await(".c", 1).get(0);
            JsonNode envelope = Subscription.json(record.value());
            assertThat(envelope.fieldNames())
                    .toIterable()
                    .containsExactly(
                            "id", "channel", "payload", "key", "headers", "pid", "xid", "lsn", "time", "ordered");
            assertThat(Stream.of("/id", "/channel", "/payload", "/key", "/headers/h", "/ordered")
                            .map(path -> envelope.at(path).asText()))
                    .containsExactly(header(record, "walnotify.id"), "c", "p", "k", "v", "true");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRestartMissesNothingAndTheSlotFollowsTheStoredOffset(boolean exactlyOnce) {
        try (Deployment connector =
                exactlyOnce ? Deployment.exactlyOnce(database, Map.of()) : Deployment.atLeastOnce(database, Map.of())) {
            Lsn start = Lsn.parse(database.slotState("confirmed_flush_lsn"));
            database.send("c", "1", "2");
            connector.topics().await(".c", 2);
            Wait.withinLimit()
                    .until(() ->
                            Lsn.parse(database.slotState("confirmed_flush_lsn")).isAfter(start));

            connector.stop();
            assertThat(Lsn.parse(database.slotState("confirmed_flush_lsn")))
                    .isLessThanOrEqualTo(Lsn.parse(connector.offset().get("lsn").asText()));
            database.send("c", "3");
            connector.resume();
            database.send("c", "4");
            assertThat(connector.topics().valuesUntil("c", "4")).containsExactly("1", "2", "3", "4");
        }
    }

    @Test
    void itDecodesOnAStandbyAsARoleThatIsNoSuperuser() {
        String role = database.newRole("REPLICATION");
        try (Database standby = database.on(Shared.standby())) {
            var settings =
                    Map.of("database.user", role, "database.password", role, "database.primary.url", database.uri());
            try (Deployment connector = Deployment.exactlyOnce(standby, settings)) {
                database.send("c", "via the standby");
                assertThat(connector.topics().await(".c", 1))
                        .extracting(ConsumerRecord::value)
                        .containsExactly("via the standby");
                assertThat(standby.slotState("active")).isEqualTo("t");
            }
        }
        assertThat(Shared.exactlyOnceWorker().log()).doesNotContain(Postgres.PASSWORD);
    }
}
