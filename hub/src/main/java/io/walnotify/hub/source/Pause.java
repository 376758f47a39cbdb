package io.walnotify.hub.source;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** What the thread that runs a step machine does before the next step. */
public sealed interface Pause {
    Pause NONE = new For(Duration.ZERO);

    /** It waits this long. */
    record For(Duration length) implements Pause {}

    /** It waits this long at most, until the source says that it has news. */
    record ForNews(Duration longest) implements Pause {}

    /** It waits until other threads have done something. */
    record Until(CompletableFuture<?> done) implements Pause {}
}
