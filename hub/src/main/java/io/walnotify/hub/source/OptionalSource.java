package io.walnotify.hub.source;

import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.Hear;
import io.walnotify.hub.topology.Catalog;
import io.walnotify.hub.topology.NotifyPaths;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Reads the WAL only while the database can notify through it. What is sent before the slot has been made is never read, so the
 * source is unavailable in between, as after a break.
 */
public final class OptionalSource implements WalSource {
    private static final Pause UNTIL_NEW_PATHS = new Pause.ForNews(Duration.ofHours(1));

    private final WalSource source;
    private final Catalog catalog;
    private volatile boolean absent;
    private boolean started;

    /** Its thread has to be woken when the catalog has new paths. */
    public OptionalSource(WalSource source, Catalog catalog) {
        this.source = source;
        this.catalog = catalog;
    }

    @Override
    public Pause step(Duration timeout, List<SourceEvent> out) throws InterruptedException {
        NotifyPaths paths = catalog.lastPaths().orElse(null);
        if (paths == null || (absent && !paths.wal())) {
            return UNTIL_NEW_PATHS;
        }
        if (absent) {
            out.add(new SourceEvent.Unavailable(
                    "The database can now notify through the WAL, which the gateway is starting to read."));
        } else if (!paths.wal()) {
            source.broke(new WalNotifyException(
                            WalNotifyException.Kind.UNAVAILABLE, "The database can no longer notify through the WAL."))
                    .filter(any -> started)
                    .ifPresent(reason -> out.add(new SourceEvent.Unavailable(reason)));
            out.add(new SourceEvent.Absent());
        }
        absent = !paths.wal();
        started = true;
        return absent ? UNTIL_NEW_PATHS : source.step(timeout, out);
    }

    @Override
    public Optional<String> broke(WalNotifyException cause) {
        absent = false;
        return source.broke(cause)
                .map(reason -> cause.kind() == WalNotifyException.Kind.PRIVILEGE ? reason + Hear.WITHOUT_WAL : reason);
    }

    @Override
    public StreamStatus status() {
        return absent
                ? new StreamStatus(true, source.status().reconnects(), 0, Duration.ZERO, Duration.ZERO)
                : source.status();
    }

    @Override
    public @Nullable Reached reached() {
        return source.reached();
    }

    @Override
    public Lsn quietUntil(Position last) {
        return source.quietUntil(last);
    }

    @Override
    public Staleness refine(Staleness estimated) {
        return source.refine(estimated);
    }

    @Override
    public Duration decodingDelay() {
        return source.decodingDelay();
    }

    @Override
    public boolean isWaiting() {
        return source.isWaiting();
    }

    @Override
    public void close() {
        source.close();
    }
}
