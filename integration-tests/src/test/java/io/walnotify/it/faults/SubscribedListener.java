package io.walnotify.it.faults;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Wait;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.postgresql.PGNotification;

/**
 * A client that knows nothing of ids. It has a subscription's name in its URL, listens to its channels one at a time, and connects again
 * to either gateway whenever it is disconnected. Now and then it hangs up itself.
 */
final class SubscribedListener implements AutoCloseable {
    /** What it has heard from the first LISTEN or from a gap on, by the first arrival of each, and what had committed by then. */
    private record Stretch(VectorClock visible, Map<String, Set<Note>> notes) {}

    /**
     * @param gaps the warnings of one
     * @param mostRepeats the most notifications that one connection has repeated
     */
    record Result(List<ListenerSession> sessions, int connections, int repeats, int mostRepeats, List<Gap> gaps) {}

    record Gap(String listener, RestartedGateway gateway, Instant time, String message) {}

    private static final Duration MEAN_CONNECTION = Duration.ofSeconds(15);

    private final String name;
    private final String prefix;
    private final List<RestartedGateway> gateways;
    private final Supplier<VectorClock> visibleNow;
    private final Random random;
    private final List<Stretch> stretches = new ArrayList<>();
    private final Set<Note> heard = new HashSet<>();
    /** What the present connection has added to a stretch. */
    private final Set<Note> addedNow = new HashSet<>();

    private final List<Gap> gaps = new ArrayList<>();
    private final List<String> events = new CopyOnWriteArrayList<>();
    /** On each channel, the first and the last that the present connection has brought. */
    private final Map<String, List<Note>> range = new TreeMap<>();

    private final Loop loop;
    private Client client;
    private RestartedGateway connectedTo;
    private Instant hangUpAt = Instant.MAX;
    private int connections;
    private int repeats;
    private int repeatsNow;
    private int mostRepeats;

    /** From a gap until it listens to all its channels again, it is owed nothing. */
    private Stretch stretch;

    private final Map<String, Integer> latest = new ConcurrentHashMap<>();

    SubscribedListener(
            String name,
            String prefix,
            List<RestartedGateway> gateways,
            Supplier<VectorClock> visibleNow,
            Random random) {
        this.name = name;
        this.prefix = prefix;
        this.gateways = gateways;
        this.visibleNow = visibleNow;
        this.random = random;
        Wait.withinLimit().until(() -> {
            step();
            return stretch != null;
        });
        loop = new Loop(Duration.ofMillis(50), this::step);
    }

    /** The highest transaction id that it has reached on every channel. A later one may not have used them all. */
    int latest() {
        loop.check();
        return Note.CHANNELS.stream()
                .mapToInt(channel -> latest.getOrDefault(channel, 0))
                .min()
                .orElseThrow();
    }

    private void step() {
        try {
            if (client == null) {
                listen(gateways.get(random.nextInt(gateways.size())));
            }
            List<PGNotification> arrived = client.heard();
            warned(client.takeWarnings());
            arrived.forEach(this::take);
            if (stretch == null) {
                stretch = new Stretch(visibleNow.get(), new TreeMap<>());
                stretches.add(stretch);
            }
            if (Instant.now().isAfter(hangUpAt)) {
                disconnect();
            }
        } catch (Client.Refused e) {
            if (client != null) {
                record("was ended: " + e.getMessage());
                warned(client.takeWarnings());
            }
            disconnect();
        }
    }

    private void listen(RestartedGateway gateway) {
        client = gateway.connect("options=-c%20walnotify.subscription%3D" + name.replace(' ', '-'));
        connectedTo = gateway;
        record("connects to " + gateway.name);
        connections++;
        repeatsNow = 0;
        addedNow.clear();
        for (String channel : Note.CHANNELS) {
            client.execute("LISTEN " + prefix + channel, this::warned);
            // The driver would keep them to itself if the connection ended before it was asked again.
            client.heard().forEach(this::take);
        }
        hangUpAt = Instant.now().plusMillis(random.nextLong(2 * MEAN_CONNECTION.toMillis()));
    }

    private void warned(List<String> warnings) {
        for (String warning : warnings) {
            if (warning.contains("may have missed")) {
                record("is warned: " + warning);
                gaps.add(new Gap(name, connectedTo, Instant.now(), warning));
                stretch = null;
            }
        }
    }

    private void take(PGNotification arrived) {
        Note note = Note.parse(arrived.getName().substring(prefix.length()), arrived.getParameter());
        range.merge(note.channel(), List.of(note, note), (before, now) -> List.of(before.get(0), note));
        if (!heard.add(note)) {
            repeats++;
            mostRepeats = Math.max(mostRepeats, ++repeatsNow);
            dropWhatFilledTheGap(note);
        } else if (stretch != null) {
            stretch.notes()
                    .computeIfAbsent(note.channel(), first -> new LinkedHashSet<>())
                    .add(note);
            addedNow.add(note);
        }
        latest.merge(note.channel(), note.transaction(), Math::max);
    }

    /** Another gateway may have what the last one has reported as a gap. That then leads up to the stretch's first, and is no part of it. */
    private void dropWhatFilledTheGap(Note repeated) {
        Set<Note> notes = stretch == null ? null : stretch.notes().get(repeated.channel());
        if (notes != null
                && !addedNow.contains(repeated)
                && notes.iterator().next().equals(repeated)) {
            notes.removeIf(addedNow::contains);
        }
    }

    /** Each channel counts as a session of its own, since they resume one at a time. */
    Result finish(List<Commit> ledger, Set<Integer> erased) {
        Map<Integer, Commit> byId = ledger.stream().collect(Collectors.toMap(Commit::id, commit -> commit));
        loop.close();
        List<ListenerSession> sessions = new ArrayList<>();
        for (Stretch each : stretches) {
            for (String channel : Note.CHANNELS) {
                List<Note> notes = each.notes().getOrDefault(channel, Set.of()).stream()
                        .filter(note -> !erased.contains(note.transaction()))
                        .dropWhile(note -> byId.containsKey(note.transaction())
                                && each.visible().contains(byId.get(note.transaction())))
                        .toList();
                sessions.add(new ListenerSession(
                        name,
                        List.of(channel),
                        each.visible(),
                        notes,
                        each == stretch ? ListenerSession.Ending.OPEN : ListenerSession.Ending.DISCONNECTED));
            }
        }
        return new Result(sessions, connections, repeats, mostRepeats, gaps);
    }

    String log() {
        return String.join("\n", events) + "\n";
    }

    private void record(String what) {
        events.add(Instant.now() + " " + name + " " + what);
    }

    private void disconnect() {
        if (client != null) {
            client.close();
            client = null;
            record("has heard " + range.values());
            range.clear();
        }
    }

    @Override
    public void close() {
        loop.close();
        disconnect();
    }
}
