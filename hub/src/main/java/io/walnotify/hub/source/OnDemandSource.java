package io.walnotify.hub.source;

import io.walnotify.WalNotifyException;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** Connects a source only while somebody listens, or is about to. In between it is unavailable, as after a break. */
public final class OnDemandSource implements Source {
    /** Whoever wakes the source's thread ends it. */
    private static final Pause UNTIL_WANTED = new Pause.ForNews(Duration.ofHours(1));

    private static final String NOT_STARTED = "It has not started yet.";

    private final Source source;
    private final BooleanSupplier isWanted;
    private final Runnable onStop;
    private boolean running;

    public OnDemandSource(Source source, BooleanSupplier isWanted, Runnable onStop) {
        this.source = source;
        this.isWanted = isWanted;
        this.onStop = onStop;
    }

    @Override
    public Pause step(Duration timeout, List<SourceEvent> out) throws InterruptedException {
        boolean wasRunning = running;
        running = isWanted.getAsBoolean();
        if (wasRunning && !running) {
            source.broke(new WalNotifyException(WalNotifyException.Kind.UNAVAILABLE, NOT_STARTED));
            onStop.run();
            out.add(new SourceEvent.Unavailable(NOT_STARTED));
        }
        return running ? source.step(timeout, out) : UNTIL_WANTED;
    }

    @Override
    public Optional<String> broke(WalNotifyException cause) {
        return source.broke(cause);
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
