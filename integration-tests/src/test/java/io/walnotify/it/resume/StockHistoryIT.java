package io.walnotify.it.resume;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Resumer;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The history of stock NOTIFY, on a server that cannot decode and has nothing installed. */
@Tag("postgres")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("StockHistoryIT")
class StockHistoryIT {
    private static final String CANNOT_VOUCH = "without a break";

    @AutoClose
    private static final Postgres PRIMARY = Shared.SANDBOX.primary(Map.of("wal_level", "replica"));

    @AutoClose
    private static final Postgres STANDBY = Shared.SANDBOX.standbyOf(PRIMARY);

    private final Database database = Database.empty(PRIMARY, "UTF8");

    @ParameterizedTest
    @ValueSource(strings = {"--hear stock", RunningGateway.DEFAULT_HEARING})
    void anIdOrADurationResumesExactlyEvenAmongEqualNotifications(String hear) {
        try (RunningGateway gateway = gateway(hear.startsWith("--") ? hear.split(" ") : new String[] {hear})) {
            List<String> ids;
            try (Resumer first = Resumer.listen(gateway, "", "a", "b");
                    Client writer = database.connect()) {
                Instant listened = Instant.now();
                Wait.withinLimit().until(() -> Instant.now().isAfter(listened.plusSeconds(1)));
                writer.execute("NOTIFY a, 'same'", "NOTIFY a, 'same'", "NOTIFY b, 'other'", "NOTIFY a, 'same'");
                ids = first.ids(4);
                // The duration counts from when the gateway sees it, which on a busy machine can be too late.
                Wait.withinLimit().untilAsserted(() -> {
                    try (Resumer byTime = Resumer.listen(
                            gateway, Duration.between(listened, Instant.now()).toMillis() + "ms", "b", "a")) {
                        assertThat(byTime.ids(4)).isEqualTo(ids);
                    }
                });
            }
            database.execute("NOTIFY b, 'last'");

            List<String> all = List.of("same", "same", "other", "same", "last");
            for (int i = 0; i < ids.size(); i++) {
                try (Resumer resumer = Resumer.listen(gateway, ids.get(i), "b", "a")) {
                    assertThat(resumer.payloads(4 - i)).isEqualTo(all.subList(i + 1, 5));
                }
            }
            Resumer.assertRefused(gateway, "1min", CANNOT_VOUCH);
        }
    }

    @Test
    void aConnectionResumesOverWhatItHasHeardItself() {
        try (RunningGateway gateway = gateway("--hear", "stock");
                Resumer listener = Resumer.listen(gateway, "", "a")) {
            database.execute("NOTIFY a, '1'", "NOTIFY a, '2'");
            String id = listener.ids(2).get(0);

            listener.client().execute("UNLISTEN *", "SET walnotify.since = '" + id + "'; LISTEN a");
            database.execute("NOTIFY a, '3'");
            assertThat(listener.payloads(1)).startsWith("2");
        }
    }

    @Test
    void anotherGatewayTakesAnIdOnlyIfItWasListeningThen() {
        try (RunningGateway first = gateway("--hear", "stock");
                RunningGateway second = gateway("--hear", "stock");
                Resumer early = Resumer.listen(second, "", "a");
                Resumer listener = Resumer.listen(first, "", "a", "walnotify_position")) {
            Wait.withinLimit()
                    .ignoreExceptions()
                    .untilAsserted(() ->
                            Resumer.listen(second, Resumer.position(first), "a").close());
            database.execute("NOTIFY a, '1'; NOTIFY a, '2'; NOTIFY a, '3'");
            early.payloads(3);
            String id = Wait.withinLimit()
                    .until(
                            () -> listener.envelopes(1).stream()
                                    .filter(envelope ->
                                            envelope.get("payload").asText().equals("2"))
                                    .findAny(),
                            Optional::isPresent)
                    .orElseThrow()
                    .get("id")
                    .asText();

            try (Resumer resumer = Resumer.listen(second, id, "a");
                    RunningGateway late = gateway("--hear", "stock")) {
                assertThat(resumer.payloads(1)).containsExactly("3");
                Resumer.assertRefused(late, id, CANNOT_VOUCH);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"its connection breaks", "the history drops one", "the id is from the WAL"})
    void whereItCannotVouchItRefuses(String cause) {
        try (RunningGateway gateway = gateway("--hear", "stock", "--history-size=64kB");
                Resumer listener = Resumer.listen(gateway, "", "a")) {
            database.execute("NOTIFY a, 'first'");
            String id = listener.ids(1).get(0);
            switch (cause) {
                case "its connection breaks" -> {
                    database.execute(
                            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'walnotify listener' AND datname = current_database()");
                    listener.ending();
                    Resumer.assertRefused(gateway, id, CANNOT_VOUCH);
                }
                case "the history drops one" -> {
                    database.execute("SELECT pg_notify('a', i || repeat(' ', 7000)) FROM generate_series(1, 20) AS i");
                    listener.ids(20);
                    Resumer.assertRefused(gateway, id, CANNOT_VOUCH);
                }
                default ->
                    Resumer.assertRefused(gateway, "t-0000000000000100-1-6475ef6574f35", "hears only stock NOTIFY");
            }
        }
    }

    private RunningGateway gateway(String... options) {
        return RunningGateway.onStandby(
                database,
                STANDBY,
                Stream.concat(Stream.of("--history=1h"), Stream.of(options)).toArray(String[]::new));
    }
}
