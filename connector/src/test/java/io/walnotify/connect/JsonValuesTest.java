package io.walnotify.connect;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.walnotify.Published;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.util.Comparator;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.json.JsonConverter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code value.format=json}, through Kafka's own converter. */
class JsonValuesTest {
    private static final ObjectMapper EXACT =
            new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);
    private static final Comparator<JsonNode> SAME_VALUE =
            (a, b) -> a.isNumber() && b.isNumber() ? a.decimalValue().compareTo(b.decimalValue()) : a.equals(b) ? 0 : 1;
    private static final Map<String, String> SCHEMAS = Map.of("decimal.format", "NUMERIC");
    private static final Map<String, String> NO_SCHEMAS =
            Map.of("schemas.enable", "false", "decimal.format", "NUMERIC");

    @ParameterizedTest
    @ValueSource(
            strings = {
                "19.99",
                "0.1",
                "-0.0",
                "1e2",
                "9223372036854775807",
                "9223372036854775808",
                "9007199254740993",
                "100000000000000000000",
                "0.12345678901234567890",
                "123456789012345678901234567890.5",
                "1e400",
                "1e-400",
                "[1, 2.5]",
                "[9007199254740993, 0.5]",
                "[1e30, 1]"
            })
    void numbersKeepTheirValue(String number) throws IOException {
        String json = "{\"n\": " + number + "}";

        assertThat(EXACT.readTree(json).equals(SAME_VALUE, written(json, NO_SCHEMAS)))
                .isTrue();
        assertThat(EXACT.readTree(json)
                        .equals(SAME_VALUE, written(json, SCHEMAS).get("payload")))
                .isTrue();
    }

    @Test
    void withoutSchemasAnyDocumentStaysAsItIs() {
        Seeds.check(500, random -> {
            JsonNode document = JsonNodeFactory.instance.objectNode().set("a", any(random, 4));

            assertThat(document.equals(SAME_VALUE, written(document.toString(), NO_SCHEMAS)))
                    .as("%s", document)
                    .isTrue();
        });
    }

    @Test
    void withSchemasADocumentIsRejectedOrGainsOnlyNulls() {
        AtomicInteger published = new AtomicInteger();
        Seeds.check(1000, random -> {
            JsonNode document = JsonNodeFactory.instance.objectNode().set("a", any(random, 3));
            if (sized(document.toString(), SCHEMAS).record().topic().equals("walnotify.c")) {
                published.incrementAndGet();
                assertThat(withoutNulls(written(document.toString(), SCHEMAS).get("payload"))
                                .equals(SAME_VALUE, withoutNulls(document)))
                        .as("%s", document)
                        .isTrue();
            }
        });
        assertThat(published).hasValueGreaterThan(500);
    }

    @Test
    void theSchemaHasOptionalFieldsAndNamesItsStructsByTheirPaths() {
        Schema schema = sized("{\"id\": 1, \"lines\": [{\"price\": 1}, {\"price\": 2.5, \"note\": null}]}", SCHEMAS)
                .record()
                .valueSchema();

        assertThat(schema)
                .isEqualTo(SchemaBuilder.struct()
                        .name("io.walnotify.Value")
                        .field("id", Schema.OPTIONAL_INT64_SCHEMA)
                        .field(
                                "lines",
                                SchemaBuilder.array(SchemaBuilder.struct()
                                                .name("io.walnotify.Value.lines")
                                                .field("price", Schema.OPTIONAL_FLOAT64_SCHEMA)
                                                .field("note", Schema.OPTIONAL_STRING_SCHEMA)
                                                .optional()
                                                .build())
                                        .optional()
                                        .build())
                        .build());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            hello          | Unrecognized token
            {"a": 1} x     | Unrecognized token
            {"a": 1} {}    | Trailing token
            ''             | would pass for a tombstone
            null           | would pass for a tombstone
            [1, "a"]       | both numbers and strings
            {"": 1}        | cannot have a field named
            [1e999999999]  | more than 1000 places
            [1e99999999999] | 1e99999999999
            """)
    void whatCannotBeWrittenIsRejectedWithTheCause(String json, String cause) {
        assertRejected(sized(json, SCHEMAS), "invalid-json", cause);
    }

    @Test
    void nestingIsLimited() {
        assertThat(written("{\"a\":".repeat(100) + "1" + "}".repeat(100), SCHEMAS)
                        .has("payload"))
                .isTrue();
        assertRejected(sized("[".repeat(101) + "]".repeat(101), NO_SCHEMAS), "invalid-json", "nesting depth");
        assertRejected(sized("[".repeat(1_000_000), NO_SCHEMAS), "invalid-json", "nesting depth");
    }

    @Test
    void objectsThatWouldEachGetThousandsOfFieldsAreRefusedEarly() {
        String sparse =
                IntStream.range(0, 5000).mapToObj(i -> "{\"f" + i + "\":1}").collect(Collectors.joining(",", "[", "]"));

        assertRejected(sized(sparse, SCHEMAS), "too-large", "record.max.bytes");
    }

    @Test
    void aLongNumberIsNeverPassedOffAsBase64() {
        Map<String, String> base64 = Map.of("schemas.enable", "false");

        assertRejected(sized("[0.12345678901234567890]", base64), "invalid-json", "decimal.format to NUMERIC");
        assertThat(SettingWarnings.of(config(base64)))
                .singleElement()
                .asString()
                .contains("decimal.format");
    }

    @Test
    void aNameThatAvroWouldFailTheTaskOnIsRejected() {
        Records records = Samples.settings(
                        "value.format", "json", "value.converter", "io.confluent.connect.avro.AvroConverter")
                .records("");

        assertRejected(
                records.of(Samples.event("c", Published.Type.JSON, "{\"a-b\": 1}", null)),
                "invalid-json",
                "Avro cannot have a field named");
    }

    private static void assertRejected(Records.Sized sized, String reason, String detail) {
        assertThat(sized.record().topic()).isEqualTo("walnotify-rejected");
        assertThat((String) sized.record().value())
                .contains("\"reason\":\"" + reason)
                .containsPattern("\"detail\":.*" + Pattern.quote(detail) + ".*\"body\"");
    }

    /** Also checks that the size was not underestimated. */
    private static JsonNode written(String json, Map<String, String> settings) {
        Records.Sized sized = sized(json, settings);
        assertThat(sized.record().topic()).as("%s", sized.record().value()).isEqualTo("walnotify.c");
        try (JsonConverter converter = new JsonConverter()) {
            converter.configure(settings, false);
            byte[] bytes = converter.fromConnectData(
                    "t", sized.record().valueSchema(), sized.record().value());
            assertThat(sized.bytes()).isGreaterThan(bytes.length + 400);
            return EXACT.readTree(bytes);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Records.Sized sized(String json, Map<String, String> settings) {
        return new Settings(config(settings)).records("").of(Samples.event("c", Published.Type.TEXT, json, null));
    }

    private static Map<String, String> config(Map<String, String> converter) {
        Map<String, String> config =
                Samples.config("value.format", "json", "value.converter", JsonConverter.class.getName());
        converter.forEach((key, value) -> config.put("value.converter." + key, value));
        return config;
    }

    private static JsonNode withoutNulls(JsonNode json) {
        if (json instanceof ObjectNode object) {
            object.properties().removeIf(field -> field.getValue().isNull());
        }
        json.forEach(JsonValuesTest::withoutNulls);
        return json;
    }

    private static JsonNode any(Random random, int depth) {
        JsonNodeFactory nodes = JsonNodeFactory.instance;
        int kind = random.nextInt(depth == 0 ? 5 : 11);
        if (kind >= 8) {
            ObjectNode object = nodes.objectNode();
            random.ints(random.nextInt(4), 0, 4).forEach(name -> object.set("\"é" + name, any(random, depth - 1)));
            return object;
        }
        if (kind >= 5) {
            ArrayNode array = nodes.arrayNode();
            IntStream.range(0, random.nextInt(3)).forEach(i -> array.add(any(random, depth - 1)));
            return array;
        }
        return switch (kind) {
            case 0 -> nodes.nullNode();
            case 1 -> nodes.booleanNode(random.nextBoolean());
            case 2 -> nodes.numberNode(random.nextLong() >> random.nextInt(64));
            case 3 -> nodes.numberNode(BigDecimal.valueOf(random.nextInt(), random.nextInt(1, 9)));
            default -> nodes.textNode(Samples.text(random, "a\"\\\1é注🐘", random.nextInt(20)));
        };
    }
}
