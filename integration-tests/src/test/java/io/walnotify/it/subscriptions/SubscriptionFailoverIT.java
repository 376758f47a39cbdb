package io.walnotify.it.subscriptions;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscribed;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import java.util.Map;
import java.util.Objects;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Subscriptions on a gateway whose standby is promoted. */
class SubscriptionFailoverIT {
    @AutoClose
    private static final Postgres PRIMARY = Shared.SANDBOX.primary();

    private final Database database = Database.installed(PRIMARY);

    @Test
    void placesAreKeptOnThePromotedServerAlthoughTheFormerPrimaryStillAnswers() {
        try (Postgres promoted = Shared.SANDBOX.standbyOf(PRIMARY, "promoted", Map.of());
                RunningGateway gateway = RunningGateway.onStandby(database, promoted, "--history=1h")) {
            gateway.connect(Subscribed.as("before")).execute("LISTEN c").close();
            Database successor = database.on(promoted);
            promoted.promote();

            try (Client client = Wait.withinLimit()
                    .ignoreExceptions()
                    .until(() -> gateway.connect(Subscribed.as("after")).execute("LISTEN c"), Objects::nonNull)) {
                Wait.withinLimit()
                        .until(() ->
                                successor.query("SELECT 1 FROM walnotify_subscriptions.places WHERE name = 'after'")
                                        != null);
                assertThat(client.query("SELECT 1")).isEqualTo("1");
            }
        }
    }

    @Test
    void aSessionKeepsItsNameAndItsPlacesWhenAFailoverLosesTheHandover() {
        try (Postgres promoted = Shared.SANDBOX.standbyOf(PRIMARY, "behind", Map.of());
                RunningGateway first = RunningGateway.start(database.uri(), "--history=1h");
                RunningGateway second = RunningGateway.onStandby(database, promoted, "--history=1h")) {
            Client earlier = first.connect(Subscribed.as("one")).execute("LISTEN a");
            Database successor = database.on(promoted);
            promoted.cutOff();
            earlier.close();
            Subscribed.awaitAway(database, "one");

            try (Client client = second.connect(Subscribed.as("one")).execute("LISTEN b")) {
                promoted.promote();
                Wait.withinLimit()
                        .until(
                                () -> "a b"
                                        .equals(
                                                successor.query(
                                                        "SELECT string_agg(channel, ' ' ORDER BY channel) FROM walnotify_subscriptions.places")));

                successor.execute("SELECT walnotify.notify('b', 'after')");
                assertThat(client.awaitPayloads(1)).containsExactly("after");
            }
        }
    }
}
