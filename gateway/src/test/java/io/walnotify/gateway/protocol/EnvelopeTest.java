package io.walnotify.gateway.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.hub.Publication;
import java.time.Instant;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EnvelopeTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "2026-01-02T03:04:00Z",
                "2026-01-02T03:00:00.100Z",
                "2026-01-02T03:04:05.678901Z",
                "2026-01-02T03:04:05.678901234Z"
            })
    void itIsOneJsonObjectWithTheTimeAsAnInstantPrintsIt(String time) {
        Position position = new Position(1, 1, Lsn.parse("16/B374D848"), 1);
        Notification sent = new Notification(
                "id",
                "é",
                "a\"\\\n\u0001é",
                null,
                Map.of("h", "v"),
                7,
                800,
                Instant.parse(time),
                true,
                false,
                position);

        assertThat(Envelope.of(sent)).isEqualTo("""
                {"id":"id","channel":"é","payload":"a\\"\\\\\\n\\u0001é","key":null,"headers":{"h":"v"},"pid":7,"xid":800,\
                "lsn":"16/B374D848","time":"%s","ordered":true}""".formatted(time));
        assertThat(new NotificationFormat(Encoding.UTF8, true).encode(Publication.of(sent)))
                .isEqualTo(Backend.notification(
                        7, "é".getBytes(UTF_8), Envelope.of(sent).getBytes(UTF_8)));
    }
}
