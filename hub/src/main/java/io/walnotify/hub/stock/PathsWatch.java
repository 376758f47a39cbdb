package io.walnotify.hub.stock;

import io.walnotify.hub.source.SourceEvent;
import io.walnotify.hub.topology.Catalog;
import io.walnotify.hub.topology.NotifyPaths;
import io.walnotify.hub.topology.Topology;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Reports the ways that notifications can take on one primary, and each change of them. */
final class PathsWatch {
    private final Catalog catalog;
    private final Topology.Primary primary;
    private final WantedChannels wanted;
    private @Nullable NotifyPaths paths;
    private @Nullable CompletableFuture<?> uncaptured;

    PathsWatch(Catalog catalog, Topology.Primary primary, WantedChannels wanted) {
        this.catalog = catalog;
        this.primary = primary;
        this.wanted = wanted;
    }

    void report(List<SourceEvent> out) {
        NotifyPaths now = catalog.askPaths(primary);
        if (paths != null && !paths.allCaptured() && now.allCaptured()) {
            // Those that were sent before must not be on their way when the queue is no longer needed.
            uncaptured = uncaptured == null ? wanted.ping() : uncaptured;
            if (!uncaptured.isDone()) {
                return;
            }
        }
        uncaptured = null;
        if (!now.equals(paths)) {
            out.add(new SourceEvent.PathsSeen(now));
        }
        paths = now;
    }
}
