package io.walnotify.gateway.net;

import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** The sessions whose request waits in the gateway, where the server cannot cancel it. Any thread may use it. */
public final class Cancellations {
    private final Map<ByteBuffer, Runnable> waiting = new ConcurrentHashMap<>();

    /** The action is run on any thread. */
    public void add(ByteBuffer key, Runnable action) {
        waiting.put(key, action);
    }

    public void remove(ByteBuffer key) {
        waiting.remove(key);
    }

    public void cancel(ByteBuffer key) {
        Optional.ofNullable(waiting.get(key)).ifPresent(Runnable::run);
    }
}
