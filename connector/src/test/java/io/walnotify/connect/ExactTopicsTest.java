package io.walnotify.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.Published;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.common.internals.Topic;
import org.apache.kafka.connect.source.SourceRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ExactTopicsTest {
    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            outbox.event.{channel} ;                             ; Order  ; outbox.event.Order
            {channel}              ;                             ; a.B-c  ; a.B-c
            events                 ;                             ; Any!   ; events
                                   ; Order=outbox.event.Order    ; Order  ; outbox.event.Order
                                   ; Order|Item=shop.{channel}   ; Item   ; shop.Item
                                   ; user_.*=users               ; user_7 ; walnotify.users
            e.{channel}            ; user_.*=users               ; user_7 ; users
            e.{channel}            ; u[0-9]{1,3}=Users, a=b      ; u12    ; Users
            """)
    void aChannelGetsExactlyItsTopic(String template, String routes, String channel, String topic) {
        assertThat(record(channel, "topic.template", template, "topic.routes", routes)
                        .topic())
                .isEqualTo(topic);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "a b",
                "é",
                "a/b",
                ".",
                "..",
                "{channel}",
                "walnotify-log",
                "walnotify-heartbeat",
                "walnotify-rejected",
                "walnotify-offsets",
                "__consumer_offsets",
                "..consumer.offsets",
                "_schemas",
                "connect-configs",
                "connect-offsets-walnotify",
                "my.offsets",
                "my_offsets"
            })
    void noChannelReachesATopicThatIsIllegalOrAnothers(String channel) {
        SourceRecord record = record(channel, "topic.template", "{channel}", "offsets.storage.topic", "my.offsets");

        assertThat(record.topic()).isEqualTo("walnotify-rejected");
        assertThat(record.headers().lastWithName("walnotify.reason").value()).isEqualTo("invalid-topic");
    }

    @Test
    void whateverTheChannelItsTopicIsLegal() {
        Seeds.check(500, random -> {
            String channel = Samples.text(random, random.nextBoolean() ? "a_-" : "aA._- é", random.nextInt(1, 201));
            String template = random.nextBoolean() ? "" : "t".repeat(random.nextInt(100)) + "{channel}";

            assertThat(record(channel, "topic.template", template, "topic.prefix", "p".repeat(random.nextInt(1, 181)))
                            .topic())
                    .matches(Topic::isValid);
        });
    }

    @Test
    void aRejectedNameUsesUpNoTopicAndTheCountOutlastsTheTask() {
        Settings settings = Samples.settings("topic.template", "e.{channel}", "topic.max.count", "1");
        Records first = settings.records("");
        first.of(Samples.event("a b", Published.Type.TEXT, "", null));
        SourceRecord kept =
                first.of(Samples.event("A", Published.Type.TEXT, "", null)).record();
        Records next = settings.records(Offsets.topics(kept.sourceOffset()));

        assertThat(Stream.of("B", "A")
                        .map(channel -> next.of(Samples.event(channel, Published.Type.TEXT, "", null))
                                .record()
                                .topic()))
                .containsExactly("walnotify-rejected", "e.A");
    }

    @Test
    void settingsThatCanNeverWorkAreRefused() {
        assertThatThrownBy(() -> Samples.settings("topic.template", "outbox.event.${routedByValue}"))
                .hasMessageContaining("{channel} for the channel");
        assertThat(ConnectorSettings.error(
                        Samples.config("topic.routes", "a=__transaction_state", "topic.template", "{channel}")))
                .hasValueSatisfying(error -> assertThat(error).contains("__transaction_state", "Kafka"));
        assertThatThrownBy(() -> ConnectorSettings.topic(Map.of("topic.template", "e.{channel}"), "a b"))
                .hasMessageContaining("would be rejected");
    }

    private static SourceRecord record(String channel, String... settings) {
        return Samples.settings(settings)
                .records("")
                .of(Samples.event(channel, Published.Type.TEXT, "", null))
                .record();
    }
}
