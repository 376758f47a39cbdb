package io.walnotify.hub.fanout;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.hub.Denial;
import io.walnotify.hub.GapMarker;
import io.walnotify.hub.Publication;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;

/** Drives a {@link Subscription} as a session does. Its executor is whichever thread calls. */
final class TestClient {
    final Subscription listener;
    final AtomicInteger wakes = new AtomicInteger();
    volatile Denial endedBy;

    TestClient(ScriptedFeed feed) {
        listener = feed.hub.subscribe(
                new Listener("role", Runnable::run, wakes::incrementAndGet, denial -> endedBy = denial));
    }

    /** Sends a request that starts a transaction. */
    Subscription.Mark begin(String... listens) {
        listener.betweenTransactions();
        return send(listens);
    }

    Subscription.Mark send(String... listens) {
        return listener.requestSent(List.of(listens));
    }

    void commit(Subscription.Mark request, Collection<String> added, Collection<String> removed) {
        listener.commit(
                new ChannelDelta(false, new LinkedHashSet<>(added), Set.copyOf(removed), Map.of()),
                request,
                Hearing.COPIES);
        listener.transactionEnded(request);
    }

    TestClient listen(String... channels) {
        commit(begin(channels), List.of(channels), List.of());
        return this;
    }

    /** The payloads of all that can be delivered. */
    List<String> read() {
        List<String> payloads = new ArrayList<>();
        while (read(100, payloads)) {}
        return payloads;
    }

    boolean read(int size, List<String> payloads) {
        return listener.deliver(
                size,
                (item, name, sharing, after) -> payloads.add(
                        item instanceof Publication sent
                                ? new String(sent.payload(), UTF_8)
                                : "an unverified marker: " + ((GapMarker) item).text()));
    }
}
