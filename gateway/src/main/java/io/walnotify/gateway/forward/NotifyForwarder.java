package io.walnotify.gateway.forward;

import static java.util.Objects.requireNonNullElseGet;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.Hear;
import io.walnotify.hub.topology.Catalog;
import io.walnotify.hub.topology.Topology;
import io.walnotify.schema.Installation;
import io.walnotify.threads.DaemonThreads;
import java.time.Duration;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Commits clients' notifications on the primary, under the gateway's own login. Each of their transactions is one there.
 * It has a few connections, which it opens only when that many transactions are under way. Any thread may use it.
 */
public final class NotifyForwarder implements Forwarder, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(NotifyForwarder.class);
    private static final int CONNECTIONS = 8;
    private static final int FIRST_SCHEMA_VERSION = 2;
    private static final Duration LONGEST_QUEUED = Duration.ofSeconds(10);

    private final Catalog catalog;
    private final boolean stockViaWal;

    private final Deque<PrimaryWriter> idle = new ConcurrentLinkedDeque<>();
    private final AtomicLong forwarded;
    private final AtomicLong failures;
    private final ExecutorService threads =
            Executors.newFixedThreadPool(CONNECTIONS, DaemonThreads.named("walnotify-forwarder"));

    /** Stock notifications go through the WAL if that is asked for, or if this gateway would not hear them otherwise. */
    public NotifyForwarder(Catalog catalog, Hear hear, boolean viaWal) {
        this(catalog, viaWal || !hear.stock(), new AtomicLong(), new AtomicLong());
    }

    private NotifyForwarder(Catalog catalog, boolean stockViaWal, AtomicLong forwarded, AtomicLong failures) {
        this.catalog = catalog;
        this.stockViaWal = stockViaWal;
        this.forwarded = forwarded;
        this.failures = failures;
    }

    /** One with connections of its own, which adds to the same counts. */
    public NotifyForwarder inDatabase(Catalog other) {
        return new NotifyForwarder(other, stockViaWal, forwarded, failures);
    }

    /** Throws unless the server has what forwarding needs. The primary need not be up. */
    public void check(@Nullable DatabaseUrl primary) {
        Topology topology = catalog.topology();
        if (topology.server().ask().isStandby() && primary == null) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.SERVER,
                    topology.serverUrl() + " is a standby, so --forward-notify needs --primary.");
        }
        if (topology.server().query("query", Installation::read).version().orElse(0) < FIRST_SCHEMA_VERSION) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.INSTALLATION,
                    "--forward-notify needs version " + FIRST_SCHEMA_VERSION + " of the walnotify schema in "
                            + topology.serverUrl() + ". Run 'walnotify install' on the primary.");
        }
    }

    @Override
    public CompletableFuture<Optional<Failure>> commit(List<Outgoing> notifications) {
        long queued = System.nanoTime();
        return CompletableFuture.supplyAsync(() -> count(notifications, commit(notifications, queued)), threads);
    }

    private Optional<Failure> commit(List<Outgoing> notifications, long queued) {
        if (System.nanoTime() - queued > LONGEST_QUEUED.toNanos()) {
            return Optional.of(Failure.notSent(
                    "The gateway's connections to the primary have been busy for " + LONGEST_QUEUED.toSeconds() + " s.",
                    null));
        }
        PrimaryWriter writer = requireNonNullElseGet(idle.pollFirst(), () -> new PrimaryWriter(catalog, stockViaWal));
        Optional<Failure> failure = writer.commit(notifications);
        idle.addFirst(writer);
        if (threads.isShutdown()) {
            closeIdle();
        }
        return failure;
    }

    /** Logs the 1st, 2nd, 4th failure and so on, since each client is told of its own. */
    private Optional<Failure> count(List<Outgoing> notifications, Optional<Failure> failure) {
        if (failure.isEmpty()) {
            forwarded.addAndGet(notifications.size());
        } else if (Long.bitCount(failures.incrementAndGet()) == 1) {
            LOG.warn(
                    "Forwarding has failed ({} so far): {}",
                    failures,
                    failure.get().text());
        }
        return failure;
    }

    /** The notifications that the primary has committed. */
    public long forwarded() {
        return forwarded.get();
    }

    /** The transactions whose clients were given an error. */
    public long failures() {
        return failures.get();
    }

    @Override
    public void close() {
        threads.shutdown();
        closeIdle();
    }

    private void closeIdle() {
        Stream.generate(idle::pollFirst).takeWhile(Objects::nonNull).forEach(PrimaryWriter::close);
    }
}
