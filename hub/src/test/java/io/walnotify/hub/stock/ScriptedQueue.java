package io.walnotify.hub.stock;

import java.util.List;

/** Stands in for the connection that listens on the primary. */
public final class ScriptedQueue {
    private ScriptedQueue() {}

    public static void listen(WantedChannels wanted, String channel) {
        wanted.want(List.of(channel));
        for (var change = wanted.nextUnsent(); change != null; change = wanted.nextUnsent()) {
            change.inForce().complete(null);
        }
    }
}
