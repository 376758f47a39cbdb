package io.walnotify.gateway.fanout;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.gateway.protocol.Encoding;
import io.walnotify.gateway.protocol.Refusal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;

/** Drives a {@link Listener} as a session does. Its event loop is whichever thread calls. */
final class TestClient {
    final Listener listener;
    final AtomicInteger wakes = new AtomicInteger();
    volatile Refusal endedBy;

    TestClient(ScriptedFeed feed) {
        listener = new Listener(
                feed.registry,
                new Listener.Connection(Runnable::run, wakes::incrementAndGet, refusal -> endedBy = refusal));
    }

    /** Sends a request that starts a transaction. */
    Listener.Mark begin(String... listens) {
        listener.betweenTransactions();
        return send(listens);
    }

    Listener.Mark send(String... listens) {
        return listener.requestSent(List.of(listens));
    }

    void commit(Listener.Mark request, Collection<String> added, Collection<String> removed) {
        listener.commit(
                new ChannelDelta(false, new LinkedHashSet<>(added), Set.copyOf(removed), Map.of()),
                request,
                Map.of(),
                false);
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
                new Listener.Format(Encoding.UTF8, false),
                (channel, sequence) -> channel.equals("direct"),
                (message, shared) -> {
                    String[] fields = new String(message, 9, message.length - 9, UTF_8).split("\0");
                    payloads.add(message[0] == 'A' ? fields[1] : fields[fields.length - 1]);
                });
    }
}
