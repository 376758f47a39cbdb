package io.walnotify.tools.worker;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.walnotify.WalNotifyException;
import io.walnotify.connect.topics.TopicCreationRules;
import io.walnotify.tools.settings.WorkerSettings;
import java.io.IOException;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewTopic;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class WorkerSettingsTest {
    private static final String URL = "database.url=postgresql://app@primary/app\n";
    private static final String SECRET = "hunter2";

    @TempDir
    Path folder;

    static Stream<String> savedForms() {
        return Stream.of(
                URL + "channel.include=café_\\\\d+\n",
                "  # a comment \\\n! another\n\n database.url : postgresql://app@primary/app \t\nchannel.include = caf\\u00e9_\\ \n   \\\\d+\u00a0",
                """
                {"name": "walnotify", "config": {"database.url": "postgresql://app@primary/app", "channel.include": "café_\\\\d+"}, "tasks": []}
                """,
                """
                // the form that PUT takes
                {"database.url": "postgresql://app@primary/app ", "channel.include ": "café_\\\\d+",
                 "tasks.max": 1, "channel.exclude": null,}
                """);
    }

    @ParameterizedTest
    @MethodSource("savedForms")
    void aFileMeansTheSameHoweverItIsSaved(String text) throws IOException {
        for (byte[] saved : List.of(
                text.getBytes(UTF_8),
                ("\ufeff" + text.replace("\n", "  \r\n")).getBytes(UTF_8),
                text.replace('\n', '\r').getBytes(UTF_8),
                ("\ufeff" + text).getBytes(UTF_16LE))) {
            assertThat(read(saved).connector())
                    .containsEntry("database.url", "postgresql://app@primary/app")
                    .containsEntry("channel.include", "café_\\d+")
                    .doesNotContainKey("channel.exclude");
        }
    }

    static Stream<Arguments> faults() {
        return Stream.of(
                arguments("", "Missing required configuration \"database.url\""),
                arguments("databse.url=x", "no setting \"databse.url\"; the nearest is \"database.url\""),
                arguments(URL + "name=", "name is empty"),
                arguments(URL + "SLOT_NAME=x", "the nearest is \"slot.name\""),
                arguments(URL + "sasl.mechanisms=PLAIN", "the nearest is \"sasl.mechanism\""),
                arguments(URL + "linger.ms=5", "the nearest is \"producer.override.linger.ms\""),
                arguments(URL + "producer.override.lingr.ms=5", "the nearest is \"producer.override.linger.ms\""),
                arguments(URL + "producer.override.linger.ms=soon", "linger.ms: Not a number"),
                arguments(URL + "offset.flush.interval.ms=-1", "offset.flush.interval.ms"),
                arguments(URL + "channel.include=user_\\d+", "Line 2: A lone backslash"),
                arguments(URL + "channel.include=orders # only these", "Line 2: A comment needs a line"),
                arguments(URL + "channel.include=\"orders\"", "Line 2: The quotes"),
                arguments(URL + URL, "Line 2: database.url is set a second time"),
                arguments(URL + "database.password=\n" + SECRET, "Line 3: This is not of the form key=value"),
                arguments(
                        URL + "database.password=${env:UNSET}",
                        "database.password needs the environment variable \"UNSET\""),
                arguments(URL + "database.password=${file:/etc/secrets:password}", "has only ${env:NAME}"),
                arguments("database.url=mysql://app:" + SECRET + "@primary/app", "database.url"),
                arguments(URL + "connector.class=io.example.Other", "connector.class must be"),
                arguments(URL + "value.converter=Json", "Cannot set up value.converter: \"Json\" was not found"),
                arguments(
                        URL + "value.converter=org.apache.kafka.connect.converters.ByteArrayConverter",
                        "would fail the task"),
                arguments(
                        URL + "value.format=envelope\nvalue.converter=org.apache.kafka.connect.storage.StringConverter",
                        "JsonConverter"),
                arguments(URL + "table.include.list=public.outbox", "no setting \"table.include.list\""),
                arguments(URL + "transforms=a", "Cannot set up transforms"),
                arguments(URL + "topic.creation.default.partitions=0", "partitions must be a number"),
                arguments(
                        URL + "topic.creation.groups=a\ntopic.creation.a.include=(",
                        "a.include must list regular expressions"),
                arguments("{\n\"database.password\": " + SECRET + "}", "Line 2, column"),
                arguments("{\"name\": \"a\", \"name\": \"b\"}", "Duplicate field"),
                arguments("{\"config\": {}, \"slot.name\": \"a\"}", "\"slot.name\" is outside \"config\""),
                arguments("{\"channel.include\": [\"a\"]}", "must be a string"),
                arguments("[]", "must hold one object"));
    }

    @ParameterizedTest
    @MethodSource("faults")
    void aFaultIsNamedAndNoSecretIsShown(String text, String message) {
        assertThatThrownBy(() -> EmbeddedWorker.check(read(text.getBytes(UTF_8))))
                .isInstanceOf(WalNotifyException.class)
                .hasMessageContaining(message)
                .hasMessageNotContaining(SECRET);
    }

    @Test
    void anotherEncodingIsRefusedAndNotGuessed() {
        assertThatThrownBy(() -> read((URL + "channel.include=café\n").getBytes(ISO_8859_1)))
                .hasMessageContaining("Line 2 is not UTF-8");
    }

    @Test
    void secretsReachEveryClientAndAreNeverDescribed() throws IOException {
        WorkerSettings settings =
                read((URL + "ssl.key.password=${env:AWKWARD}\nsasl.plugin.token=" + SECRET + "\nslot.name=a")
                        .getBytes(UTF_8));

        assertThat(List.of(settings.admin(), settings.producer(), settings.engine()))
                .allSatisfy(client -> {
                    assertThat(client.get("ssl.key.password")).isEqualTo("$1\\${env:X}");
                    assertThat(client.get("sasl.plugin.token")).isEqualTo(SECRET);
                });
        assertThat(settings.describe())
                .containsExactly(
                        "database.url=[hidden]",
                        "sasl.plugin.token=[hidden]",
                        "slot.name=a",
                        "ssl.key.password=[hidden]");
    }

    @Test
    void theFirstGroupThatTakesATopicDecidesHowItIsMade() throws IOException {
        TopicCreationRules rules =
                new TopicCreationRules(read((URL + """
                topic.creation.default.partitions=3
                topic.creation.default.retention.ms=5
                topic.creation.groups=big, all
                topic.creation.big.include=w.a.*, w.b
                topic.creation.big.exclude=w.ax
                topic.creation.big.partitions=9
                topic.creation.all.include=w.*
                topic.creation.all.cleanup.policy=compact
                """).getBytes(UTF_8)).topicCreation());

        assertThat(Stream.of("w.ab", "w.b", "w.ax", "other").map(rules::of))
                .extracting(NewTopic::numPartitions, NewTopic::configs)
                .containsExactly(
                        tuple(9, Map.of()),
                        tuple(9, Map.of()),
                        tuple(3, Map.of("cleanup.policy", "compact")),
                        tuple(3, Map.of("retention.ms", "5")));
    }

    private WorkerSettings read(byte[] content) throws IOException {
        return WorkerSettings.read(
                Files.write(folder.resolve("settings"), content), Map.of(), Map.of("AWKWARD", "$1\\${env:X}"));
    }
}
