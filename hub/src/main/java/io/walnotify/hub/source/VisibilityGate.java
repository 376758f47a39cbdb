package io.walnotify.hub.source;

import io.walnotify.Position;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.topology.ServerState;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.Function;
import java.util.function.ToLongFunction;

/** Holds a source's items, in their order, until a server shows them. It does no I/O. */
public final class VisibilityGate<T> {
    private final Function<T, Position> position;
    private final ToLongFunction<T> xid;
    private final Clocks clocks;
    private final Deque<T> held = new ArrayDeque<>();
    private long lastProgress;

    /** The two functions give what {@link ServerState#shows} takes. */
    public VisibilityGate(Function<T, Position> position, ToLongFunction<T> xid, Clocks clocks) {
        this.position = position;
        this.xid = xid;
        this.clocks = clocks;
    }

    public void hold(T item) {
        lastProgress = held.isEmpty() ? clocks.nanoTime() : lastProgress;
        held.add(item);
    }

    /** The oldest first. */
    public Deque<T> held() {
        return held;
    }

    /** Takes out what the server shows. Its answer must be a new one, since a standby's replay goes back when a backend crashes. */
    public List<T> release(ServerState server) {
        List<T> shown = new ArrayList<>();
        while (!held.isEmpty() && shows(server, held.element())) {
            shown.add(held.remove());
        }
        lastProgress = shown.isEmpty() ? lastProgress : clocks.nanoTime();
        return shown;
    }

    private boolean shows(ServerState server, T item) {
        return server.shows(position.apply(item), xid.applyAsLong(item));
    }

    /** How long nothing has been taken out, although something is held. */
    public Duration stall() {
        return held.isEmpty() ? Duration.ZERO : clocks.since(lastProgress);
    }

    /** How long to wait before asking again, which grows with the wait. */
    public Duration pause() {
        return Duration.ofNanos(Math.min(20_000_000, 50_000 + stall().toNanos() / 8));
    }
}
