package io.walnotify.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Event;
import io.walnotify.Gap;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Published;
import io.walnotify.Rejection;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.storage.StringConverter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RecordsTest {
    private static final Position POSITION = Samples.at(0x100, 2);
    private static final Notification FULL = new Notification(
            "id",
            "orders",
            "p",
            "k",
            Collections.singletonMap("trace", null),
            7,
            800,
            Samples.TIME,
            true,
            false,
            POSITION);

    @Test
    void aRecordHasThePayloadTheCommitTimeAndTheOffset() {
        SourceRecord record = record(FULL);

        assertThat(record.topic()).isEqualTo("walnotify.orders");
        assertThat(record.key()).isEqualTo("k");
        assertThat(record.value()).isEqualTo("p");
        assertThat(record.timestamp()).isEqualTo(Samples.TIME.toEpochMilli());
        assertThat(headers(record)).containsExactly("walnotify.id=id", "walnotify.channel=orders", "trace=null");
        assertThat(record.sourcePartition()).isEqualTo(Map.of("stream", "walnotify"));
        assertThat(Offsets.decode(record.sourceOffset())).isEqualTo(POSITION);
    }

    @Test
    void recordsAreEqualOnlyAtTheSamePosition() {
        SourceRecord first = record(Samples.notification("orders", "p", POSITION));

        assertThat(record(Samples.notification("orders", "p", POSITION)))
                .isEqualTo(first)
                .hasSameHashCodeAs(first);
        assertThat(record(Samples.notification("orders", "p", Samples.at(0x100, 3))))
                .isNotEqualTo(first)
                .doesNotHaveSameHashCodeAs(first);
    }

    @Test
    void withoutAKeyTheChannelIsTheKey() {
        assertThat(record(Samples.notification("Orders", "p", POSITION)).key()).isEqualTo("Orders");
    }

    @Test
    void anEnvelopeHasEveryField() {
        SourceRecord record = record(FULL, "value.format", "envelope");
        try (JsonConverter json = new JsonConverter()) {
            json.configure(Map.of("schemas.enable", "false"), false);

            assertThat(record.valueSchema().name()).isEqualTo("io.walnotify.Notification");
            assertThat(json.fromConnectData(record.topic(), record.valueSchema(), record.value()))
                    .asString(UTF_8)
                    .isEqualTo("""
                    {"id":"id","channel":"orders","payload":"p","key":"k","headers":{"trace":null},\
                    "pid":7,"xid":800,"lsn":"0/100","time":"2026-01-02T03:04:05.678901Z","ordered":true}""");
        }
    }

    @Test
    void aHeartbeatShowsItsPosition() {
        SourceRecord record = Samples.settings().records("").heartbeat(Samples.at(0x100, 0));

        assertThat(record.topic()).isEqualTo("walnotify-heartbeat");
        assertThat(record.key()).isEqualTo("heartbeat");
        assertThat(record.value()).isEqualTo("{\"timeline\":1,\"lsn\":\"0/100\"}");
    }

    @Test
    void aMalformedRecordIsRejected() {
        SourceRecord record = record(new Rejection("id", "unknown flags", "abc", Samples.TIME, POSITION));

        assertThat(record.topic()).isEqualTo("walnotify-rejected");
        assertThat(record.key()).isEqualTo("malformed");
        assertThat(record.value()).isEqualTo("""
                {"id":"id","channel":null,"reason":"malformed","detail":"unknown flags","body":"abc"}""");
        assertThat(headers(record)).containsExactly("walnotify.id=id", "walnotify.reason=malformed");
        assertThat(Offsets.decode(record.sourceOffset())).isEqualTo(POSITION);
    }

    @Test
    void aGapMarkerIsRejectedUnderItsChannel() {
        SourceRecord record = record(new Gap("id", "orders", "restarted", Samples.TIME, POSITION));

        assertThat(record.key()).isEqualTo("orders");
        assertThat(headers(record))
                .containsExactly("walnotify.id=id", "walnotify.reason=gap", "walnotify.channel=orders");
    }

    @Test
    void aRecordThatIsTooLargeIsRejectedWithWholeCharactersOfItsStart() {
        SourceRecord record =
                record(Samples.notification("c", "x" + "🐘".repeat(6000), POSITION), "record.max.bytes", "20000");

        assertThat(headers(record)).contains("walnotify.reason=too-large");
        assertThat((String) record.value())
                .contains("record.max.bytes is 20000")
                .endsWith("\"x" + "🐘".repeat(511) + "\"}");
    }

    @Test
    void theLargestPayloadPassesByDefaultUnlessEscapingMayGrowIt() {
        Notification quotes = Samples.notification("c", "\"".repeat(1_000_000), POSITION);

        assertThat(record(quotes, "value.converter", StringConverter.class.getName())
                        .topic())
                .isEqualTo("walnotify.c");
        assertThat(record(quotes).topic()).isEqualTo("walnotify-rejected");
    }

    @Test
    void aChannelPastTheTopicLimitIsRejected() {
        assertThat(headers(record(FULL, "topic.routes", "a=a", "topic.max.count", "1")))
                .contains("walnotify.reason=too-many-topics");
    }

    private static SourceRecord record(Event event, String... settings) {
        return Samples.settings(settings).records("").of(event).record();
    }

    private static List<String> headers(SourceRecord record) {
        List<String> headers = new ArrayList<>();
        record.headers().forEach(header -> headers.add(header.key() + "=" + header.value()));
        return headers;
    }

    @ParameterizedTest
    @ValueSource(strings = {"payload", "bytes", "json", "envelope"})
    void aTombstoneHasNoValueAndNoSchemaInAnyFormat(String format) {
        SourceRecord record = record(Samples.event("c", Published.Type.TOMBSTONE, "", 2), "value.format", format);

        assertThat(record)
                .extracting("topic", "key", "value", "valueSchema", "kafkaPartition")
                .containsExactly("walnotify.c", "k", null, null, 2);
    }

    @Test
    void bytesAreThemselvesOrElseHex() {
        Notification event = Samples.event("c", Published.Type.BYTES, "\\x00ff", null);

        assertThat(record(event, "value.format", "bytes").value()).isEqualTo(new byte[] {0, -1});
        assertThat(record(event).value()).isEqualTo("\\x00ff");
        assertThat((Struct) record(event, "value.format", "envelope").value())
                .extracting(value -> value.get("payload"), value -> value.get("type"))
                .containsExactly("\\x00ff", "bytes");
    }

    @Test
    void bytesNeedAConverterThatWritesThem() {
        String bytes = "org.apache.kafka.connect.converters.ByteArrayConverter";

        assertThat(ConnectorSettings.error(Samples.config("value.format", "bytes", "value.converter", bytes)))
                .isEmpty();
        assertThat(ConnectorSettings.error(
                                Samples.config("value.format", "bytes", "value.converter", "StringConverter"))
                        .orElseThrow())
                .contains(bytes);
        assertThat(ConnectorSettings.error(Samples.config("value.format", "json", "value.converter", "StringConverter"))
                        .orElseThrow())
                .contains("JsonConverter");
    }
}
