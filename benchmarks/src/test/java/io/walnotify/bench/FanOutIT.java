package io.walnotify.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.bench.load.Listeners.Shape;
import io.walnotify.sandbox.Sandbox;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The load generator on real servers. It asserts no speed. */
class FanOutIT {
    @Test
    void aRunCountsOnlyIfEveryNotificationArrivesOnceAndInOrder() throws IOException {
        try (Stage stage = new Stage(new Method(Duration.ofMillis(100), 3, List.of()), Sandbox.defaultMajor(), false);
                Stage.Gateway gateway = stage.gateway()) {
            assertThat(FanOut.deliveries(stage, stage.endpoint, new Shape(3, 3, true, 0), Stage.STOCK)
                            .values())
                    .hasSize(3)
                    .allMatch(rate -> rate > 0);
            assertThat(FanOut.deliveries(stage, gateway.endpoint(), new Shape(2, 3, false, 5), Stage.WAL)
                            .values())
                    .hasSize(3)
                    .allMatch(rate -> rate > 0);

            String twice = Stage.WAL + ", walnotify.notify($1, $2, key => 'so as not to fold')";
            assertThatThrownBy(() -> FanOut.deliveries(stage, gateway.endpoint(), new Shape(1, 1, false, 0), twice))
                    .hasMessageContaining("arrived in place of");
        }
    }
}
