package io.walnotify.it.faults;

import com.fasterxml.jackson.databind.JsonNode;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import org.postgresql.PGNotification;

/**
 * Listens as the manual's clients do, and resumes after its last id whenever it is disconnected. Now and then it hangs up itself,
 * at any notification. It starts afresh only if it is refused after the servers have lost published commits. All
 * that it hears in between, on any number of connections, is checked as one session.
 */
final class ResumingListener implements AutoCloseable {
    /** A gateway's word that it cannot resume, and the commit time of the last notification that was heard before that. */
    record Refusal(RestartedGateway gateway, Instant time, Instant lastCommit, String message) {}

    private static final Duration MEAN_CONNECTION = Duration.ofSeconds(4);

    private final String name;
    private final String prefix;
    private final List<String> channels;
    private final List<RestartedGateway> gateways;
    private final RestartedGateway fallback;
    private final Random random;
    private final Supplier<VectorClock> visibleNow;
    private final List<ListenerSession> ended = new ArrayList<>();
    private final List<Refusal> refusals = new CopyOnWriteArrayList<>();
    private final List<String> events = new CopyOnWriteArrayList<>();
    private final Loop loop;
    private Client client;
    private RestartedGateway connectedTo;
    private List<Note> notes = new ArrayList<>();
    private VectorClock visible;
    private boolean refused;
    private String lastId;
    private Instant lastCommit = Instant.now();
    private Instant hangUpAt;
    private volatile int latest;
    private volatile int lastBeforeLoss = -1;
    private volatile int resumes = -1;

    /** It takes any of {@code gateways}, and {@code fallback} after a refusal. It has an id by the time that this returns. */
    ResumingListener(
            String name,
            String prefix,
            List<String> channels,
            List<RestartedGateway> gateways,
            RestartedGateway fallback,
            Supplier<VectorClock> visibleNow,
            Random random) {
        this.visibleNow = visibleNow;
        this.name = name;
        this.prefix = prefix;
        this.channels = channels;
        this.gateways = gateways;
        this.fallback = fallback;
        this.random = random;
        Wait.withinLimit().until(() -> {
            step();
            return lastId != null;
        });
        loop = new Loop(Duration.ofMillis(50), this::step);
    }

    int latest() {
        loop.check();
        return latest;
    }

    int resumes() {
        return resumes;
    }

    List<Refusal> refusals() {
        return refusals;
    }

    String log() {
        return String.join("\n", events) + "\n";
    }

    /** Until it hears a later transaction than this, a refusal has a true cause. */
    void expectLossAfter(int transaction) {
        lastBeforeLoss = transaction;
    }

    List<ListenerSession> finish() {
        loop.close();
        ended.add(new ListenerSession(name, channels, visible, notes, ListenerSession.Ending.OPEN));
        return ended;
    }

    private void startAfresh() {
        ended.add(new ListenerSession(name, channels, visible, notes, ListenerSession.Ending.DISCONNECTED));
        notes = new ArrayList<>();
        lastId = null;
        lastCommit = Instant.now();
    }

    private void step() {
        if (client == null) {
            listen(refused ? fallback : gateways.get(random.nextInt(gateways.size())));
            return;
        }
        try {
            List<PGNotification> heard = client.heard();
            boolean hangsUp = !heard.isEmpty() && Instant.now().isAfter(hangUpAt);
            heard.subList(0, hangsUp ? 1 + random.nextInt(heard.size()) : heard.size())
                    .forEach(this::take);
            if (hangsUp) {
                disconnect();
            }
        } catch (Client.Refused e) {
            record("was ended: " + e.getMessage());
            disconnect();
        }
    }

    private void take(PGNotification heard) {
        JsonNode envelope = Subscription.json(heard.getParameter());
        lastId = envelope.get("id").asText();
        if (!heard.getName().equals("walnotify_position")) {
            Note note = Note.parse(
                    heard.getName().substring(prefix.length()),
                    envelope.get("payload").asText());
            notes.add(note);
            connectedTo.delivered.add(note.transaction());
            lastCommit = Instant.parse(envelope.get("time").asText());
            latest = Math.max(latest, note.transaction());
        }
    }

    private void listen(RestartedGateway gateway) {
        try {
            client = gateway.connect();
            client.execute("SET walnotify.payload = envelope; SET walnotify.since = '" + Objects.toString(lastId, "")
                    + "'; LISTEN walnotify_position; LISTEN " + prefix + String.join("; LISTEN " + prefix, channels));
            connectedTo = gateway;
            visible = lastId == null ? visibleNow.get() : visible;
            record("listens on " + gateway.name + " after " + lastId);
            resumes++;
            refused = false;
            hangUpAt = Instant.now().plusMillis(random.nextLong(2 * MEAN_CONNECTION.toMillis()));
        } catch (Client.Refused e) {
            if ("WN002".equals(e.state()) && latest <= lastBeforeLoss) {
                record("starts afresh, since " + gateway.name + " says: " + e.getMessage());
                startAfresh();
            } else if ("WN002".equals(e.state())) {
                refusals.add(new Refusal(
                        gateway, Instant.now(), lastCommit, name + " after " + lastId + ": " + e.getMessage()));
                record("was refused by " + gateway.name + ": " + e.getMessage());
                refused = true;
            }
            disconnect();
        }
    }

    private void record(String what) {
        events.add(Instant.now() + " " + name + " " + what);
    }

    private void disconnect() {
        if (client != null) {
            client.close();
            client = null;
        }
    }

    @Override
    public void close() {
        loop.close();
        disconnect();
    }
}
