package io.walnotify.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.walnotify.Lsn;
import io.walnotify.OtherMessages;
import io.walnotify.Position;
import io.walnotify.Provenance;
import io.walnotify.SlotName;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.json.JsonConverter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class OffsetsTest {
    @ParameterizedTest
    @CsvSource({"boundary, 0", "commit, 3"})
    void version1(String kind, long ordinal) throws IOException {
        Position position = new Position(-2, 2, Lsn.parse("16/B374D848"), ordinal);
        Map<String, Object> golden = golden(kind);

        assertThat(Offsets.decode(golden)).isEqualTo(position);
    }

    @Test
    void onlyAResetOfThisVersionCountsAsNoOffset() throws IOException {
        assertThat(Offsets.resumeAfter(golden("reset"))).isNull();
        assertThat(Offsets.resumeAfter(golden("commit"))).isNotNull();
        assertThatThrownBy(() -> Offsets.resumeAfter(Map.of("version", 4, "kind", "reset")))
                .hasMessageContaining("newer");
    }

    @Test
    void numbersMayBeIntegersAsConnectsRestApiGivesThem() throws IOException {
        Map<String, Object> offset = golden("commit");
        offset.putAll(Map.of("version", 1, "timeline", 2, "ordinal", 4));

        assertThat(Offsets.decode(offset).ordinal()).isEqualTo(4);
    }

    static Stream<Arguments> aFaultyOffsetIsRefused() {
        return Stream.of(
                arguments("version", 4L, "use a newer walnotify"),
                arguments("version", null, "version must be a whole number"),
                arguments("system_id", 9L, "system_id must be a string"),
                arguments("timeline", 0L, "a timeline is 1 or more"),
                arguments("timeline", (1L << 32) + 1, "overflow"),
                arguments("lsn", "16", "is not an LSN"),
                arguments("ordinal", -1L, "an ordinal is 0 or more"),
                arguments("ordinal", 1.5, "ordinal must be a whole number"),
                arguments("provenance", "5", "is not a provenance"),
                arguments("kind", "boundary", "kind must be"));
    }

    @ParameterizedTest
    @MethodSource
    void aFaultyOffsetIsRefused(String field, Object value, String complaint) throws IOException {
        Map<String, Object> offset = golden("commit");
        offset.put(field, value);

        assertThatThrownBy(() -> Offsets.decode(offset))
                .isInstanceOf(ConnectException.class)
                .hasMessageContaining(complaint);
    }

    @Test
    void anOperatorMayResetAnyPartitionButWriteOnlyTheConnectorsOwn() throws IOException {
        WalNotifySourceConnector connector = new WalNotifySourceConnector();
        Map<String, Object> offset = golden("commit");
        Map<String, String> other = Map.of("stream", "other");

        assertThat(connector.alterOffsets(Map.of(), Map.of(Map.of("stream", "walnotify"), offset)))
                .isTrue();
        assertThat(connector.alterOffsets(Map.of(), Collections.singletonMap(other, null)))
                .isTrue();
        assertThatThrownBy(() -> connector.alterOffsets(Map.of(), Map.of(other, offset)))
                .hasMessageContaining("one source partition");
    }

    @Test
    void version2AddsTheTopics() throws IOException {
        Position position = new Position(-2, 2, Lsn.parse("16/B374D848"), 3);
        Topics before = new Topics(new TopicNames("p", "", List.of(), Set.of()), 2, "");
        List.of("orders", "jobs").forEach(before::claim);
        Map<String, Object> golden = golden(2, "commit");

        assertThat(Offsets.decode(golden)).isEqualTo(position);
        assertThat(Offsets.topics(golden)).isEqualTo(before.stored());
        assertThat(Offsets.resumeAfter(golden(2, "reset"))).isNull();
        assertThat(Offsets.topics(golden(2, "reset"))).isEqualTo(before.stored());
        assertThat(Offsets.topics(golden("commit"))).isEmpty();
        assertThatThrownBy(() -> Offsets.topics(Map.of("topics", "orders,jobs")))
                .hasMessageContaining("Copy them unchanged");
    }

    @Test
    void version3AddsTheSlotAndTheProvenance() throws IOException {
        Lsn lsn = Lsn.parse("16/B374D848");
        Position position = new Position(-2, 2, lsn, 3, Provenance.commit(16_384, lsn, Samples.TIME));
        Map<String, Object> golden = golden(3, "commit");

        assertThat(Offsets.encode(position, new SlotName("walnotify"), Offsets.topics(golden(2, "commit"))))
                .isEqualTo(golden);
        assertThat(Offsets.decode(golden)).isEqualTo(position);
        assertThat(Offsets.resumeAfter(golden(3, "reset"))).isNull();
    }

    @ParameterizedTest
    @CsvSource({
        "3, commit, true, false",
        "3, reset, true, false",
        "2, commit, true, true",
        "1, commit, true, true",
        "1, reset, false, false"
    })
    void anOffsetShowsWhoseSlotItIs(int version, String kind, boolean named, boolean other) throws IOException {
        assertThat(Offsets.isOf(new SlotName("walnotify"), golden(version, kind)))
                .isEqualTo(named);
        assertThat(Offsets.isOf(new SlotName("debezium"), golden(version, kind)))
                .isEqualTo(other);
    }

    private static Map<String, Object> golden(String kind) throws IOException {
        return golden(1, kind);
    }

    /** Reads the file as a worker reads its offsets topic. */
    @SuppressWarnings("unchecked")
    private static Map<String, Object> golden(int version, String kind) throws IOException {
        try (JsonConverter json = new JsonConverter()) {
            json.configure(Map.of("schemas.enable", "false"), false);
            byte[] stored =
                    Files.readAllBytes(Path.of("src/test/resources/golden/offset-" + version + "-" + kind + ".json"));
            return (Map<String, Object>) json.toConnectData("offsets", stored).value();
        }
    }

    @Test
    void aPlaceAmongOtherProgramsMessagesIsAsInItsGoldenFile() throws IOException {
        Position position = new Position(
                9,
                1,
                new Lsn(0x100),
                0,
                Provenance.start(5, Lsn.ZERO),
                new OtherMessages(Provenance.commit(5, new Lsn(0x100), Samples.TIME), 2));
        ObjectMapper json = new ObjectMapper().enable(DeserializationFeature.USE_LONG_FOR_INTS);
        Map<String, Object> golden = json.readerForMapOf(Object.class)
                .readValue(Files.readString(Path.of("src/test/resources/golden/offset-3-messages.json")));

        assertThat(Offsets.decode(golden)).isEqualTo(position);
        assertThat(Offsets.encode(position, new SlotName("walnotify"), "")).isEqualTo(golden);
    }
}
