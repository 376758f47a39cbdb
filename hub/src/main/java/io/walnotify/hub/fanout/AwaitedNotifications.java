package io.walnotify.hub.fanout;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.hub.Publication;
import io.walnotify.reader.NotifyData;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** The listeners' waits for their own notifications. The caller holds the hub's lock. */
final class AwaitedNotifications {
    /** One listener's wait for one notification. */
    static final class Wait {
        final CompletableFuture<?> arrival = new CompletableFuture<>();
        private final String channel;
        private final int pid;
        private final byte[] payload;
        private final Hearing hearing;

        Wait(NotifyData sent, Hearing hearing) {
            channel = sent.listenChannel();
            pid = sent.pid();
            payload = sent.payload().getBytes(UTF_8);
            this.hearing = hearing;
        }

        private void offer(Entry entry) {
            if (entry.item instanceof Publication sent
                    && sent.fields().pid() == pid
                    && Arrays.equals(sent.payload(), payload)
                    && hearing.includes(entry.kind)) {
                arrival.complete(null);
            }
        }
    }

    private final Map<String, List<Wait>> byChannel = new HashMap<>();

    void add(Wait wait) {
        byChannel.computeIfAbsent(wait.channel, first -> new ArrayList<>()).add(wait);
    }

    void remove(Wait wait) {
        byChannel.computeIfPresent(wait.channel, (name, all) -> all.remove(wait) && all.isEmpty() ? null : all);
    }

    /** Completes the waits for an entry that has come into the log. */
    void offer(Entry entry) {
        if (!byChannel.isEmpty()) {
            List.copyOf(byChannel.getOrDefault(entry.item.channel(), List.of())).forEach(wait -> wait.offer(entry));
        }
    }
}
