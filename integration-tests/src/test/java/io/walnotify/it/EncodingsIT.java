package io.walnotify.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("postgres")
class EncodingsIT {
    @ParameterizedTest
    @CsvSource({"LATIN1, çàñ ÿ", "WIN1252, € œ ™", "EUC_JP, 日本語", "SQL_ASCII, é😀"})
    void textArrivesAsUnicode(String encoding, String text) {
        try (Database database = Database.empty(Shared.primary(), encoding).install();
                Receiver receiver = Receiver.of(database);
                Client writer = database.connect()) {
            writer.query(
                    "SELECT walnotify.notify(?, ?, ?, jsonb_build_object(?::text, ?::text))",
                    text,
                    text,
                    text,
                    text,
                    text);
            assertThat(receiver.nextNotification())
                    .extracting("channel", "payload", "key", "headers")
                    .containsExactly(text, text, text, Map.of(text, text));
        }
    }

    @Test
    void aChannelsLengthIsCountedInTheDatabasesEncoding() {
        try (Database database = Database.empty(Shared.primary(), "WIN1252").install();
                Receiver receiver = Receiver.of(database)) {
            database.send("€".repeat(63), "");
            assertThat(receiver.nextNotification().channel()).isEqualTo("€".repeat(63));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"WIN1252", "SQL_ASCII"})
    void aForeignPrefixThatHasNoUtf8FormDoesNotStopTheStream(String encoding) {
        try (Database database = Database.empty(Shared.primary(), encoding).install();
                Receiver receiver = Receiver.of(database)) {
            database.execute(
                    "SELECT pg_logical_emit_message(true, chr(129), 'x'), pg_logical_emit_message(false, chr(129), 'x')");
            database.send("c", "after");
            assertThat(receiver.payloads(database)).containsExactly("after");
        }
    }
}
