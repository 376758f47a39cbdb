package io.walnotify.it.resume;

import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.fasterxml.jackson.databind.JsonNode;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import java.util.List;
import java.util.Objects;

/** A client that has asked for envelopes. */
record Resumer(Client client) implements AutoCloseable {
    static final String CANNOT_RESUME = "WN002";

    /** Listens in one transaction. An empty {@code since} means from now on. */
    static Resumer listen(RunningGateway gateway, String since, String... channels) {
        Client client = gateway.connect();
        try {
            return new Resumer(client.execute("SET walnotify.payload = 'envelope'; SET walnotify.since = '" + since
                    + "'; LISTEN " + String.join("; LISTEN ", channels)));
        } catch (Client.Refused e) {
            client.close();
            throw e;
        }
    }

    /** The same, as soon as the gateway is ready for it. */
    static Resumer awaitListening(RunningGateway gateway, String since, String... channels) {
        return Wait.withinLimit()
                .ignoreExceptionsMatching(
                        error -> error instanceof Client.Refused refused && !CANNOT_RESUME.equals(refused.state()))
                .until(() -> listen(gateway, since, channels), Objects::nonNull);
    }

    static void assertRefused(RunningGateway gateway, String since, String cause) {
        assertThatExceptionOfType(Client.Refused.class)
                .isThrownBy(() -> listen(gateway, since, "a").close())
                .withMessageContaining(cause)
                .extracting(Client.Refused::state)
                .isEqualTo(CANNOT_RESUME);
    }

    /** Waits until an id is refused, as it is once the history has moved on. */
    static void awaitOutOfReach(RunningGateway gateway, String id) {
        Wait.withinLimit().untilAsserted(() -> assertRefused(gateway, id, "does not reach back"));
    }

    /** The id of the gateway's present position. */
    static String position(RunningGateway gateway) {
        try (Resumer resumer = awaitListening(gateway, "", "walnotify_position")) {
            return resumer.ids(1).get(0);
        }
    }

    List<JsonNode> envelopes(int count) {
        return client.awaitHeard(count).stream()
                .map(heard -> Subscription.json(heard.getParameter()))
                .toList();
    }

    List<String> ids(int count) {
        return envelopes(count).stream()
                .map(envelope -> envelope.get("id").asText())
                .toList();
    }

    List<String> payloads(int count) {
        return envelopes(count).stream()
                .map(envelope -> envelope.get("payload").asText())
                .toList();
    }

    /** The error with which its connection ends, whatever it hears first. */
    Client.Refused ending() {
        return catchThrowableOfType(Client.Refused.class, () -> client.awaitHeard(Integer.MAX_VALUE));
    }

    @Override
    public void close() {
        client.close();
    }
}
