package io.walnotify.replay;

import static java.util.Objects.requireNonNull;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.ServerConnection;
import io.walnotify.reader.SynchronousStandbyNames;
import io.walnotify.reader.Walsender;
import java.time.Clock;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The server that is decoded: which one it is, and its two connections. */
final class ReplicationSource implements SourceMonitor, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ReplicationSource.class);

    private final StreamOptions options;
    private final ServerConnection server;
    private final Walsender walsender;
    private final @Nullable DatabaseUrl servedStandby;
    private final SlotTaker slot;

    private ReplicationSource(StreamOptions options, ServerConnection server, @Nullable DatabaseUrl servedStandby) {
        this.options = options;
        this.server = server;
        this.servedStandby = servedStandby;
        server.requireLogicalDecoding();
        this.walsender = Walsender.connect(server.url());
        slot = new SlotTaker(options, server, walsender);
    }

    /** {@code refusal} is why the standby has turned out not to decode, if it has. */
    static ReplicationSource connect(StreamOptions options, @Nullable String refusal) {
        ServerConnection server = ServerConnection.connect(options.database);
        try {
            Optional<String> reason = options.primary == null || !server.isStandby()
                    ? Optional.empty()
                    : server.settings()
                            .decodingProblem()
                            .or(() -> Optional.ofNullable(refusal))
                            .or(dependenceOnOtherSlots(options, server));
            if (options.primary == null || reason.isEmpty()) {
                return new ReplicationSource(options, server, null);
            }
            DatabaseUrl standby = server.url();
            LOG.info("Decoding on the primary, since {} {}", standby, reason.get());
            server.close();
            server = ServerConnection.connect(options.primary);
            return new ReplicationSource(options, server, standby);
        } catch (RuntimeException e) {
            server.close();
            throw e;
        }
    }

    /** A slot on the standby would be invalidated when the primary's last one goes. One that is there already is kept. */
    private static Supplier<Optional<String>> dependenceOnOtherSlots(StreamOptions options, ServerConnection standby) {
        return () -> {
            if (options.primary == null
                    || !standby.settings().decodesAtReplica()
                    || (options.slot != null
                            && standby.slot(options.slot)
                                    .filter(slot -> !slot.synced())
                                    .isPresent())) {
                return Optional.empty();
            }
            try (ServerConnection primary = ServerConnection.connect(options.primary)) {
                return Optional.of(
                                "can decode only while its primary, which has wal_level = replica, has a logical slot.")
                        .filter(reason -> !primary.settings().walLevel().equals("logical"));
            } catch (WalNotifyException e) {
                LOG.debug("The primary's wal_level is not known, so the standby is tried", e);
                return Optional.empty();
            }
        };
    }

    @Override
    public long spilledBytes() {
        return server.spilledBytes(walsender.pid());
    }

    @Override
    public void releaseClaims() {
        new SlotClaims(server, requireNonNull(options.slot)).release();
    }

    /** Whether this source has made the durable slot. */
    boolean hasCreatedSlot() {
        return slot.hasCreatedSlot();
    }

    @Override
    public DatabaseUrl url() {
        return server.url();
    }

    @Override
    public Lsn checkServer() {
        ServerConnection.Status status = server.status();
        requireNotSynchronous(status);
        return status.walEnd();
    }

    @Override
    public boolean isWalsenderBusy() {
        return server.isBusy(walsender.pid());
    }

    /** Takes the slot, and returns the session that reads it into the sink. */
    ReplicationSession startSession(EventSink sink, StreamGauges gauges) {
        Instant serverStartTime = walsender.serverStartTime();
        checkServer();
        StartedStream started = slot.start(sink.lastOffered(), gauges);
        // Only now is this server known to have all that was delivered before.
        if (servedStandby == null) {
            gauges.serverStartTime(serverStartTime);
        }
        VisibilityTracker visibility = new VisibilityTracker(
                server, started, standbys(started.position().systemId()), gauges, Ticker.SYSTEM);
        return new ReplicationSession(
                started,
                this,
                visibility,
                sink,
                gauges,
                new ProgressPace(options.progressLimit, Ticker.SYSTEM),
                Ticker.SYSTEM,
                Clock.systemUTC());
    }

    /** The standbys that must show a transaction before it is delivered. */
    private List<StandbyTracker> standbys(long systemId) {
        return Stream.concat(
                        Stream.ofNullable(servedStandby)
                                .map(url -> new StandbyTracker(
                                        url, systemId, true, ServerConnection::connect, Ticker.SYSTEM)),
                        options.waitFor.stream()
                                .map(url -> new StandbyTracker(
                                        url, systemId, false, ServerConnection::connect, Ticker.SYSTEM)))
                .toList();
    }

    void check() {
        checkServer();
        if (options.slot != null) {
            server.slot(options.slot).ifPresent(slot::requireUsable);
        }
        for (StandbyTracker standby : standbys(server.systemId())) {
            try (standby) {
                standby.query();
            }
        }
    }

    /**
     * As a synchronous standby, the reader would make commits wait for Kafka, and count as replicated when no standby has them. A
     * later attempt may succeed, since Patroni sets {@code *} for a moment at each promotion.
     */
    private void requireNotSynchronous(ServerConnection.Status status) {
        if (!status.standby()
                && SynchronousStandbyNames.matches(status.synchronousStandbyNames(), status.applicationName())) {
            throw new WalNotifyException(
                    Kind.UNAVAILABLE,
                    ("synchronous_standby_names on %s is %s, which would count this reader (%s) as a synchronous standby. "
                                    + "List the real standbys by name there, and reload.")
                            .formatted(
                                    server.url(),
                                    Printable.quote(status.synchronousStandbyNames()),
                                    Printable.quote(status.applicationName())));
        }
    }

    /** Ends a wait on the replication connection, from another thread. */
    void abort() {
        walsender.abort();
    }

    /** From another thread. A temporary slot has nothing left to confirm, and keeps its database from being dropped until it has gone. */
    void endStream() {
        walsender.close();
    }

    @Override
    public void close() {
        walsender.close();
        server.close();
    }
}
