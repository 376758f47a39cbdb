package io.walnotify.it.events;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.walnotify.Notification;
import io.walnotify.Published.Type;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.assertj.core.groups.Tuple;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.util.PGobject;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.namedparam.MapSqlParameterSource;
import org.springframework.jdbc.core.namedparam.NamedParameterJdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/** {@code walnotify.publish}, as writers call it. */
@Tag("postgres")
public class PublishIT {
    private static final UUID UUID_KEY = UUID.fromString("123e4567-e89b-12d3-a456-426614174000");

    @AutoClose
    private final Database database = newDatabase("UTF8");

    @AutoClose
    private final Receiver receiver = Receiver.of(database);

    @AutoClose
    private final Client writer =
            database.connect().execute("SET ROLE " + database.newRole(""), "SET search_path = ''");

    protected Database newDatabase(String encoding) {
        return Database.empty(Shared.primary(), encoding).install();
    }

    @ParameterizedTest
    @ValueSource(strings = {"SELECT walnotify.publish", "CALL walnotify.publish_event"})
    protected void springPassesEveryTypeAsPeopleWriteIt(String verb) throws SQLException {
        JdbcTemplate jdbc = new JdbcTemplate(new SingleConnectionDataSource(writer.connection(), true));
        List<Object> values =
                Arrays.asList("é", typed("jsonb", "{\"a\":1}"), typed("json", "{\"a\":1}"), new byte[] {0, -1}, null);
        List<String> payloads = List.of("é", "{\"a\": 1}", "{\"a\":1}", "\\x00ff", "");
        List<Type> types = List.of(Type.TEXT, Type.JSON, Type.JSON, Type.BYTES, Type.TOMBSTONE);
        List<Tuple> expected = new ArrayList<>();
        for (int i = 0; i < values.size(); i++) {
            for (Object key : Arrays.asList("k", UUID_KEY, 7L, 7, null)) {
                for (Object headers :
                        Arrays.asList("{\"h\": 1}", typed("jsonb", "{\"h\": 1}"), typed("json", "{\"h\": 1}"), null)) {
                    String sql = verb + "(?, ?, ?, ?)";
                    if (verb.startsWith("CALL")) {
                        jdbc.update(sql, "c", values.get(i), key, headers);
                    } else {
                        jdbc.queryForList(sql, "c", values.get(i), key, headers);
                    }
                    expected.add(tuple(
                            types.get(i),
                            payloads.get(i),
                            Objects.toString(key, null),
                            headers == null ? Map.of() : Map.of("h", "1")));
                }
            }
        }

        assertThat(receiver.notifications(database))
                .extracting(Notification::type, Notification::payload, Notification::key, Notification::headers)
                .isEqualTo(expected);
    }

    @Test
    protected void argumentsMayBeLeftOutOrNamedOrLiterals() throws SQLException {
        var jdbc = new NamedParameterJdbcTemplate(new SingleConnectionDataSource(writer.connection(), true));
        jdbc.getJdbcTemplate().update("call walnotify.publish_event(?, ?)", "c", "1");
        jdbc.update(
                "call walnotify.publish_event(:channel, :value::jsonb, headers => :headers, partition => :partition)",
                new MapSqlParameterSource(Map.of("channel", "c", "value", "2", "headers", "{}", "partition", 3)));
        try (var call = writer.connection().prepareCall("{call walnotify.publish(?, ?, ?)}")) {
            call.setString(1, "c");
            call.setString(2, "3");
            call.setLong(3, 8);
            call.execute();
        }
        writer.execute(
                "SELECT walnotify.publish('c', '4', NULL, NULL, NULL)",
                "CALL walnotify.publish_event('c', '5', 'k', '{}', '0')",
                "SELECT walnotify.publish(value => '6', channel => 'c', key => 9)",
                "CALL walnotify.publish_event(value => NULL, channel => 'c')",
                "DO $$BEGIN PERFORM walnotify.publish('c', to_json(7), NULL, 'null'); CALL walnotify.publish_event('c', '8'); END$$");

        assertThat(receiver.notifications(database))
                .extracting(Notification::payload, Notification::key, Notification::partition)
                .containsExactly(
                        tuple("1", null, null),
                        tuple("2", null, 3),
                        tuple("3", "8", null),
                        tuple("4", null, null),
                        tuple("5", "k", 0),
                        tuple("6", "9", null),
                        tuple("", null, null),
                        tuple("7", null, null),
                        tuple("8", null, null));
    }

    @Test
    protected void headersThatLookLikeJsonsSeparatorsArriveAsTheyAre() throws IOException {
        List<String> pieces = List.of("a", "a", "a", "é", " ", ": ", ", ", "}", "{", "\"", "\\", "\\000", "\n", "");
        Random random = new Random(1);
        Supplier<String> text = () -> random.ints(1 + random.nextInt(2), 0, pieces.size())
                .mapToObj(pieces::get)
                .collect(Collectors.joining());
        List<Map<String, String>> sent = new ArrayList<>();
        writer.execute("BEGIN");
        for (int i = 0; i < 1000; i++) {
            Map<String, String> headers = new HashMap<>();
            random.ints(1 + random.nextInt(3)).forEach(any -> headers.put(text.get(), text.get()));
            sent.add(headers);
            writer.query("SELECT walnotify.publish('c', 'v', 'k', ?)", new ObjectMapper().writeValueAsString(headers));
        }
        writer.execute("COMMIT");

        assertThat(receiver.notifications(database))
                .extracting(Notification::headers)
                .isEqualTo(sent);
    }

    @Test
    protected void eventsAreTransactionalAndNeverFolded() {
        writer.execute(
                "BEGIN",
                "SELECT walnotify.notify('c', 'a'), walnotify.publish('c', 'a'), walnotify.publish('c', 'a'), walnotify.notify('c', 'a')",
                "SAVEPOINT s",
                "CALL walnotify.publish_event('c', 'undone')",
                "ROLLBACK TO s",
                "CALL walnotify.publish_event('c', ''::bytea)",
                "COMMIT",
                "BEGIN",
                "CALL walnotify.publish_event('c', 'undone')",
                "ROLLBACK");

        assertThat(receiver.notifications(database))
                .extracting(Notification::payload, Notification::value, Notification::pid)
                .containsExactly(
                        tuple("a", new byte[] {'a'}, writer.pid()),
                        tuple("a", new byte[] {'a'}, writer.pid()),
                        tuple("a", new byte[] {'a'}, writer.pid()),
                        tuple("\\x", new byte[0], writer.pid()));
    }

    @Test
    protected void headersAreAsThoseOfNotify() {
        String headers = "'{\"a\": \"ü\\\"\", \"b\": 1.50, \"c\": null, \"d\": [true, {\"e\": \"f\"}], \"\": \"\"}'";
        writer.execute("SELECT walnotify.notify('c', '', 'k', %1$s), walnotify.publish('c', '', 'k', %1$s)"
                .formatted(headers));

        List<Notification> both = receiver.notifications(database);
        assertThat(both.get(1).headers())
                .hasSize(5)
                .containsExactlyEntriesOf(both.get(0).headers());
    }

    @Test
    protected void theLimitsAreReachedTogether() {
        writer.execute(
                "CALL walnotify.publish_event(repeat('c', 200), decode(repeat('00', 999997), 'hex'), 'k', '{\"h\": \"v\"}', 2147483647)");

        assertThat(receiver.nextNotification())
                .extracting(
                        sent -> sent.channel().length(),
                        sent -> sent.listenChannel().length(),
                        sent -> sent.value().length,
                        Notification::partition)
                .containsExactly(200, 63, 999_997, Integer.MAX_VALUE);
    }

    @Test
    protected void aBadArgumentIsNamed() {
        Map.of(
                        "NULL, 'v'", "cannot be empty",
                        "'', 'v'", "cannot be empty",
                        "repeat('é', 101), 'v'", "the limit is 200",
                        "'c', repeat('v', 1000000), 'k'", "1000001 bytes",
                        "'c', 'v', partition => -1", "partition must be 0 or more",
                        "'c', 'v', headers => '[]'", "must be a JSON object",
                        "'c', 'v', headers => '{\"walnotify.id\": 1}'", "is reserved",
                        "'c', 'v', headers => 'a=b'", "invalid input syntax for type json")
                .forEach((arguments, cause) -> assertThat(
                                writer.refusalOf("SELECT walnotify.publish(" + arguments + ")"))
                        .hasMessageContaining(cause));
        assertThat(receiver.payloads(database)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"UTF8, 31", "SQL_ASCII, 31", "LATIN1, 63"})
    protected void aLongChannelIsCutAsListenCutsItInThatEncoding(String encoding, int characters) {
        try (Database other = newDatabase(encoding);
                Receiver stream = Receiver.of(other)) {
            other.execute(
                    "SELECT walnotify.publish(repeat('é', 100), '\"é\"'::jsonb, 'é', '{\"é\": \"é\"}'), walnotify.publish('é', 'é', 'é', '{\"é\": \"é\"}')");

            assertThat(stream.notifications(other))
                    .extracting(
                            Notification::channel,
                            Notification::listenChannel,
                            Notification::payload,
                            Notification::key,
                            Notification::headers)
                    .containsExactly(
                            tuple("é".repeat(100), "é".repeat(characters), "\"é\"", "é", Map.of("é", "é")),
                            tuple("é", "é", "é", "é", Map.of("é", "é")));
        }
    }

    private static PGobject typed(String type, String text) throws SQLException {
        PGobject value = new PGobject();
        value.setType(type);
        value.setValue(text);
        return value;
    }
}
