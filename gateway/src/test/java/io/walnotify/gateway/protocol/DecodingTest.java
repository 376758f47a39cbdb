package io.walnotify.gateway.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.HashSet;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

class DecodingTest {
    @Test
    void randomBytesDecodeToTheirOwnFrameOrARefusal() {
        Random random = new Random(1);
        Set<Class<?>> seen = new HashSet<>();
        for (int run = 0; run < 100_000; run++) {
            byte[] body = new byte[random.nextInt(12)];
            for (int i = 0; i < body.length; i++) {
                body[i] = (byte)
                        (random.nextInt(3) > 0 ? 0 : random.nextBoolean() ? random.nextInt(13) : random.nextInt());
            }
            Message frame = new Message((char) ('0' + random.nextInt(72)), body, body.length);

            FrontendMessage request = FrontendMessage.decode(frame);
            seen.add(request.getClass());
            assertThat(request.frame()).isSameAs(frame);
            if (request instanceof FrontendMessage.Sql sql) {
                assertThat(sql.end()).isBetween(sql.start(), body.length);
            }
            try {
                BackendMessage response = BackendMessage.decode(frame);
                seen.add(response.getClass());
                assertThat(response.frame()).isSameAs(frame);
            } catch (Refusal refusal) {
                assertThat(frame.type()).isEqualTo(Backend.READY_FOR_QUERY);
            }
        }
        assertThat(seen)
                .contains(
                        FrontendMessage.Parse.class,
                        BackendMessage.AuthenticationSasl.class,
                        BackendMessage.ErrorResponse.class);
    }

    @Test
    void namesAreCutAsTheServerCutsThem() {
        Message bind =
                Message.of(Frontend.BIND).raw("p".repeat(70)).raw("s").int16(0).build();

        assertThat(FrontendMessage.decode(bind)).isEqualTo(new FrontendMessage.Bind(bind, "p".repeat(63), "s"));
    }

    @Test
    void aNameThatRunsPastWhatIsReadIsRefused() {
        Message start = new Message(Frontend.EXECUTE, "p".repeat(4096).getBytes(UTF_8), 5000);

        assertThatThrownBy(() -> FrontendMessage.decode(start)).hasMessageContaining("4096 bytes");
    }
}
