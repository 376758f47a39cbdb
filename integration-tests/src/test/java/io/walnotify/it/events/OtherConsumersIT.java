package io.walnotify.it.events;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.ExactTopics;
import io.walnotify.it.fixture.InProcessCommand;
import io.walnotify.it.fixture.RunningCommand;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.ConnectWorker;
import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.math.BigDecimal;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.storage.Converter;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StoreQueryParameters;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.InvalidStateStoreException;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.QueryableStoreTypes;
import org.apache.kafka.streams.state.Stores;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Other projects' consumers read the records. Only the full run fetches the converter and the sink. */
@Tag("full")
class OtherConsumersIT {
    private static final String JSON = "org.apache.kafka.connect.json.JsonConverter";
    private static final String AVRO = "io.apicurio.registry.utils.converter.AvroConverter";

    /** Order 1 is changed, and order 2 deleted. */
    private static final String[] EVENTS = {
        "CALL walnotify.publish_event('orders', '{\"item\": \"cup\", \"price\": 2.5}'::jsonb, 1)",
        "CALL walnotify.publish_event('orders', '{\"item\": \"pot\", \"price\": 19.99}'::jsonb, 2)",
        "CALL walnotify.publish_event('orders', '{\"item\": \"mug\", \"price\": 3.5}'::jsonb, 1)",
        "CALL walnotify.publish_event('orders', NULL, 2)"
    };

    @AutoClose
    private final Database database = Database.installed();

    @Test
    void aKTableEndsWithEachKeysLastValue(@TempDir Path state) {
        try (Deployment connector = Deployment.exactlyOnce(database, Map.of())) {
            database.execute(EVENTS);
            connector.topics().await(".orders", EVENTS.length);
            StreamsBuilder topology = new StreamsBuilder();
            topology.table(
                    connector.name() + ".orders",
                    Consumed.with(Serdes.String(), Serdes.String()),
                    Materialized.as(Stores.inMemoryKeyValueStore("orders")));
            Properties settings = new Properties();
            settings.putAll(Map.of(
                    "application.id",
                    "table_" + connector.name(),
                    "bootstrap.servers",
                    Shared.kafka().bootstrapServers(),
                    "state.dir",
                    state.toString(),
                    "isolation.level",
                    "read_committed"));

            try (KafkaStreams streams = new KafkaStreams(topology.build(), settings)) {
                streams.start();
                Wait.withinLimit()
                        .ignoreException(InvalidStateStoreException.class)
                        .untilAsserted(() -> {
                            var table = streams.store(StoreQueryParameters.fromNameAndType(
                                    "orders", QueryableStoreTypes.<String, String>keyValueStore()));
                            assertThat(table.get("1")).contains("mug");
                            assertThat(table.get("2")).isNull();
                        });
            }
        }
    }

    @Test
    void aJdbcSinkUpsertsAndDeletes() {
        ConnectWorker sinks = Shared.SANDBOX.connect(
                Shared.kafka(),
                ConnectWorker.Options.of(Checkout.root().resolve("integration-tests/target/debezium-connector-jdbc")));
        try (Deployment connector =
                Deployment.exactlyOnce(database, Map.of("value.format", "json", "value.converter", JSON))) {
            database.execute("CREATE TABLE orders (id text PRIMARY KEY, item text, price float8)");
            database.execute(EVENTS);
            connector.topics().await(".orders", EVENTS.length);
            Map<String, String> sink = new HashMap<>(Map.of(
                    "connector.class",
                    "io.debezium.connector.jdbc.JdbcSinkConnector",
                    "connection.url",
                    database.server().jdbcUrl(database.name()),
                    "connection.username",
                    "postgres",
                    "connection.password",
                    Postgres.PASSWORD,
                    "topics",
                    connector.name() + ".orders",
                    "value.converter",
                    JSON));
            sink.putAll(Map.of(
                    "collection.name.format",
                    "orders",
                    "insert.mode",
                    "upsert",
                    "delete.enabled",
                    "true",
                    "primary.key.mode",
                    "record_key",
                    "primary.key.fields",
                    "id"));
            // This sink takes only a Struct as a key.
            sink.putAll(Map.of(
                    "transforms",
                    "key",
                    "transforms.key.type",
                    "org.apache.kafka.connect.transforms.HoistField$Key",
                    "transforms.key.field",
                    "id"));
            sinks.deploy("sink", sink);

            Wait.withinLimit().until(() -> {
                sinks.awaitRunning("sink");
                return "(1,mug,3.5)".equals(database.query("SELECT string_agg(orders::text, ' ') FROM orders"));
            });
        } finally {
            sinks.kill();
        }
    }

    @Test
    void anAvroConverterWritesRecords() throws Exception {
        List<String> schemas = new CopyOnWriteArrayList<>();
        HttpServer registry = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        registry.createContext("/", exchange -> answerAsARegistry(exchange, schemas));
        registry.start();
        Map<String, String> avro = Map.of(
                "apicurio.registry.url",
                "http://127.0.0.1:" + registry.getAddress().getPort(),
                "apicurio.registry.auto-register",
                "true");
        List<String> settings = new ArrayList<>(
                List.of("run", Checkout.root().resolve("config/run.properties").toString()));
        Map.of(
                        "database.url",
                        database.uri(),
                        "database.password",
                        Postgres.PASSWORD,
                        "bootstrap.servers",
                        Shared.kafka().bootstrapServers(),
                        "slot.name",
                        database.name(),
                        "topic.prefix",
                        database.name(),
                        "value.format",
                        "json",
                        "value.converter",
                        AVRO)
                .forEach((key, value) -> settings.add("--set=" + key + "=" + value));
        avro.forEach((key, value) -> settings.add("--set=value.converter." + key + "=" + value));
        RunningCommand run =
                InProcessCommand.start(settings.toArray(String[]::new)).awaitLog("Reading slot");

        try (ExactTopics topics = new ExactTopics(database.name())) {
            database.execute("""
                    CALL walnotify.publish_event('orders', '{"id": 9007199254740993, "sum": 0.12345678901234567890, "note": null, "empty": {},
                                                       "to": {"city": "Köln"}, "lines": [{"price": 19.99}, {"price": 1, "to": {"n": 1}}]}'::jsonb, 1)""", "CALL walnotify.publish_event('orders', '{\"no-name\": 1}'::jsonb, 1)", EVENTS[3]);

            List<ConsumerRecord<String, byte[]>> records = topics.await(".orders", 2);
            Converter reader = (Converter) Class.forName(AVRO).getConstructor().newInstance();
            reader.configure(avro, false);
            Struct order = (Struct) reader.toConnectData(
                            records.get(0).topic(),
                            records.get(0).headers(),
                            records.get(0).value())
                    .value();
            assertThat(order.get("id")).isEqualTo(9007199254740993L);
            assertThat(order.get("sum")).isEqualTo(new BigDecimal("0.1234567890123456789"));
            assertThat(order.getStruct("to").get("city")).isEqualTo("Köln");
            assertThat(order.<Struct>getArray("lines"))
                    .map(line -> line.get("price"))
                    .containsExactly(19.99, 1.0);
            assertThat(schemas).anyMatch(schema -> schema.startsWith("{\"type\":\"record\",\"name\":\"Value\""));
            assertThat(records.get(1).value()).isNull();
            assertThat(topics.await("-rejected", 1)).hasSize(1);
        } finally {
            run.stop();
            registry.stop(0);
        }
    }

    /** The little of Apicurio's API that its converter uses. */
    private static void answerAsARegistry(HttpExchange exchange, List<String> schemas) throws IOException {
        String path = exchange.getRequestURI().getPath();
        String answer;
        if (exchange.getRequestMethod().equals("POST")) {
            schemas.add(new String(exchange.getRequestBody().readAllBytes(), UTF_8));
            answer =
                    "{\"id\": \"a%1$d\", \"version\": \"1\", \"type\": \"AVRO\", \"globalId\": %1$d, \"contentId\": %1$d}"
                            .formatted(schemas.size());
        } else {
            answer = path.contains("references")
                    ? "[]"
                    : schemas.get(Integer.parseInt(Path.of(path).getFileName().toString()) - 1);
        }
        try (exchange) {
            exchange.sendResponseHeaders(200, 0);
            exchange.getResponseBody().write(answer.getBytes(UTF_8));
        }
    }
}
