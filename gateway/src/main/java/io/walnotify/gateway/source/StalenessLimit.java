package io.walnotify.gateway.source;

import io.walnotify.gateway.protocol.Cause;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Makes a source unavailable for as long as its staleness is past a limit. */
public final class StalenessLimit implements NotificationSource {
    private final NotificationSource source;
    private final Supplier<Staleness> staleness;
    private final Duration limit;

    /** Null while the source itself is unavailable, whose own cause then stands. */
    private @Nullable SourceEvent ready;

    private boolean stale;

    public StalenessLimit(NotificationSource source, Supplier<Staleness> staleness, Duration limit) {
        this.source = source;
        this.staleness = staleness;
        this.limit = limit;
    }

    @Override
    public List<SourceEvent> poll(Duration timeout) throws InterruptedException {
        List<SourceEvent> events = new ArrayList<>(source.poll(timeout));
        for (SourceEvent event : events) {
            if (event.isState()) {
                ready = event instanceof SourceEvent.Unavailable ? null : event;
            }
        }
        Staleness now = staleness.get();
        boolean wasStale = stale;
        stale = now.age().compareTo(limit) > 0;
        if (ready != null && stale) {
            events.removeIf(event -> event.isState() && !(event instanceof SourceEvent.Unavailable));
            events.add(new SourceEvent.Unavailable(Cause.STALE, now.describe() + " That is past --max-staleness."));
        } else if (ready != null && wasStale) {
            events.add(ready);
        }
        return events;
    }

    @Override
    public CompletableFuture<?> subscribe(Collection<String> channels) {
        return source.subscribe(channels);
    }

    @Override
    public void unsubscribeUnless(Predicate<String> hasListeners) {
        source.unsubscribeUnless(hasListeners);
    }

    @Override
    public StreamStatus status() {
        return source.status();
    }

    @Override
    public void close() {
        source.close();
    }
}
