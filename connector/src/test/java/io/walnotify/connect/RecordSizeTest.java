package io.walnotify.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Notification;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.kafka.connect.header.Header;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.storage.Converter;
import org.apache.kafka.connect.storage.StringConverter;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RecordSizeTest {
    /** The most that Kafka adds: a batch's header, a record's own fields, and three lengths. */
    private static final int RECORD_FRAMING = 61 + 21 + 3 * 5;

    /** Two lengths, each of a text that is shorter than 1 MiB. */
    private static final int HEADER_FRAMING = 2 * 3;

    private static final List<String> ALPHABETS =
            List.of("a", "\"", "\\", "\n\t\b\f\r", "\1\13\37", "\177", "é", "注\u2028", "🐘", "a\"\1é注🐘/<");
    private static final String LONGEST_ID = "t-" + "f".repeat(16) + "-" + Long.MAX_VALUE + "-" + "f".repeat(16);

    @ParameterizedTest
    @CsvSource({"payload, json", "envelope, json", "payload, string", "envelope, string", "bytes, json"})
    void isNeverLessThanWhatTheConvertersProduce(String format, String converterName) {
        Converter converter = converterName.equals("json") ? new JsonConverter() : new StringConverter();
        converter.configure(Map.of(), false);
        JsonConverter wordiest = new JsonConverter();
        wordiest.configure(Map.of(), true);
        Records records = Samples.settings(
                        "value.format",
                        format,
                        "value.converter",
                        converter.getClass().getName())
                .records("");

        Seeds.check(300, random -> {
            Records.Sized sized = records.of(any(random));
            SourceRecord record = sized.record();
            long bytes = RECORD_FRAMING
                    + wordiest.fromConnectData(record.topic(), record.keySchema(), record.key()).length
                    + converter.fromConnectData(record.topic(), record.valueSchema(), record.value()).length;
            for (Header header : record.headers()) {
                bytes += HEADER_FRAMING
                        + header.key().getBytes(UTF_8).length
                        + wordiest.fromConnectHeader(record.topic(), header.key(), header.schema(), header.value())
                                .length;
            }

            assertThat(record.topic()).startsWith("walnotify.");
            assertThat(sized.bytes()).isGreaterThanOrEqualTo(bytes);
        });
    }

    private static Notification any(Random random) {
        Map<String, String> headers = new HashMap<>();
        for (int left = random.nextBoolean() ? 0 : random.nextInt(100); left > 0; left--) {
            headers.put(text(random, 20), random.nextBoolean() ? null : text(random, 100));
        }
        return new Notification(
                LONGEST_ID,
                "c" + text(random, 63),
                text(random, 5000),
                random.nextBoolean() ? null : text(random, 2000),
                headers,
                Integer.MIN_VALUE,
                0xFFFF_FFFFL,
                Samples.TIME.plusNanos(1),
                false,
                false,
                Samples.at(-1, 0));
    }

    private static String text(Random random, int bound) {
        return Samples.text(
                random,
                ALPHABETS.get(random.nextInt(ALPHABETS.size())),
                random.nextInt(random.nextBoolean() ? 2 : bound));
    }
}
