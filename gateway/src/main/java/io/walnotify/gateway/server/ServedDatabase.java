package io.walnotify.gateway.server;

import io.walnotify.gateway.forward.NotifyForwarder;
import io.walnotify.gateway.proxy.SessionBackend;
import io.walnotify.hub.keeper.PlaceKeeper;
import io.walnotify.hub.wiring.HubAssembly;
import io.walnotify.hub.wiring.JobThreads;
import io.walnotify.threads.DaemonThreads;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What the sessions of one database share: its hub, and its way to the primary. Any thread may use it. */
final class ServedDatabase {
    /** How long the last places of its subscriptions may take to be stored. */
    private static final Duration LONGEST_FOR_PLACES = Duration.ofSeconds(3);

    private final String name;
    private final HubAssembly hub;
    private final @Nullable NotifyForwarder forwarder;
    private final ListeningFunctions functions;
    private final SessionBackend backend;
    private final JobThreads threads;

    /** {@code onFailure} is told what has ended one of its threads. */
    ServedDatabase(
            String name,
            HubAssembly hub,
            @Nullable NotifyForwarder forwarder,
            SessionBackend backend,
            Consumer<Throwable> onFailure) {
        this.name = name;
        this.hub = hub;
        this.forwarder = forwarder;
        this.backend = backend;
        functions = new ListeningFunctions(hub.catalog());
        hub.addCatalogReader(functions::check);
        threads = new JobThreads(onFailure);
    }

    String name() {
        return name;
    }

    HubAssembly hub() {
        return hub;
    }

    @Nullable
    NotifyForwarder forwarder() {
        return forwarder;
    }

    ListeningFunctions functions() {
        return functions;
    }

    SessionBackend backend() {
        return backend;
    }

    void start() {
        hub.jobs().forEach(threads::start);
    }

    /** Its connections are closed when its jobs have ended, since one that is still running could open another. */
    CompletableFuture<?> stop() {
        return hub.keeper()
                .map(PlaceKeeper::finish)
                .orElse(CompletableFuture.completedFuture(null))
                .completeOnTimeout(null, LONGEST_FOR_PLACES.toMillis(), TimeUnit.MILLISECONDS)
                .thenCompose(stored -> threads.stop())
                .thenRunAsync(
                        () -> {
                            hub.close();
                            if (forwarder != null) {
                                forwarder.close();
                            }
                        },
                        closing -> DaemonThreads.named("walnotify-closing")
                                .newThread(closing)
                                .start());
    }
}
