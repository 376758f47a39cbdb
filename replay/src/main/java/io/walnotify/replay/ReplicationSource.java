package io.walnotify.replay;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.Printable;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.ReplicationStream;
import io.walnotify.reader.ServerConnection;
import io.walnotify.reader.Slot;
import io.walnotify.reader.SynchronousStandbyNames;
import io.walnotify.reader.SystemIdentity;
import io.walnotify.reader.Walsender;
import java.time.Clock;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The server that is decoded: which one it is, its two connections, and how a slot on it is taken without a gap. */
final class ReplicationSource implements SourceMonitor, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ReplicationSource.class);

    private final StreamOptions options;
    private final ServerConnection server;
    private final Walsender walsender;
    private final @Nullable DatabaseUrl servedStandby;

    private ReplicationSource(StreamOptions options, ServerConnection server, @Nullable DatabaseUrl servedStandby) {
        this.options = options;
        this.server = server;
        this.servedStandby = servedStandby;
        server.requireLogicalDecoding();
        this.walsender = Walsender.connect(server.url());
    }

    static ReplicationSource connect(StreamOptions options) {
        ServerConnection server = ServerConnection.connect(options.database);
        try {
            var settings = server.settings();
            if (options.primary == null
                    || !settings.standby()
                    || settings.decodingProblem().isEmpty()) {
                return new ReplicationSource(options, server, null);
            }
            DatabaseUrl standby = server.url();
            LOG.info(
                    "Decoding on the primary, since {} {}",
                    standby,
                    settings.decodingProblem().get());
            server.close();
            server = ServerConnection.connect(options.primary);
            return new ReplicationSource(options, server, standby);
        } catch (RuntimeException e) {
            server.close();
            throw e;
        }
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
        if (servedStandby == null) {
            gauges.serverStartTime(walsender.serverStartTime());
        }
        StartedStream started = start(sink.lastOffered(), gauges);
        VisibilityTracker visibility = new VisibilityTracker(
                server, started, standbys(started.position().systemId()), gauges, Ticker.SYSTEM);
        return new ReplicationSession(started, this, visibility, sink, gauges, Ticker.SYSTEM, Clock.systemUTC());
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
            server.slot(options.slot).ifPresent(this::requireUsable);
        }
        for (StandbyTracker standby : standbys(server.systemId())) {
            try (standby) {
                standby.query();
            }
        }
    }

    /** As a synchronous standby, the reader would make commits wait for Kafka, and count as replicated when no standby has them. */
    private void requireNotSynchronous(ServerConnection.Status status) {
        if (!status.standby()
                && SynchronousStandbyNames.matches(status.synchronousStandbyNames(), status.applicationName())) {
            throw new WalNotifyException(
                    Kind.SERVER,
                    ("synchronous_standby_names on %s is %s, which would count this reader (%s) as a synchronous standby. "
                                    + "List the real standbys by name there, and reload.")
                            .formatted(
                                    server.url(),
                                    Printable.quote(status.synchronousStandbyNames()),
                                    Printable.quote(status.applicationName())));
        }
    }

    private StartedStream start(@Nullable Position resumeAfter, StreamGauges gauges) {
        checkServer();
        SlotName name = options.slot != null ? options.slot : temporarySlotName();
        var settings = server.settings();
        ContinuityCheck continuity = new ContinuityCheck(name, server.url());
        if (resumeAfter != null) {
            continuity.requireHistory(resumeAfter, walsender.identify(), settings.standby());
        }
        Optional<Slot> found = server.slot(name);
        found.ifPresent(this::requireUsable);
        if (resumeAfter == null && found.isEmpty()) {
            new SlotCreation(walsender, server, name, gauges).run(options.slot == null, options.primary);
        } else {
            continuity.requireSlot(resumeAfter, found);
        }

        SystemIdentity identity = walsender.identify();
        ReplicationStream wal =
                walsender.start(name, resumeAfter == null ? Lsn.ZERO : resumeAfter.lsn(), options.gather);
        // The slot is checked again, now that nobody else can move it.
        Slot held = continuity.requireSlot(resumeAfter, server.slot(name));
        if (held.holder() != walsender.pid()) {
            throw new WalNotifyException(
                    Kind.UNAVAILABLE,
                    "Two connections to " + server.url()
                            + " reached different servers. Give each server's own address.");
        }
        Position position = resumeAfter != null
                ? resumeAfter
                : new Position(
                        identity.systemId(),
                        identity.timelines().timelineOf(held.confirmed(), false),
                        held.confirmed(),
                        0);
        LOG.info("Reading slot {} on {} from {}", name.quoted(), server.url(), position);
        return new StartedStream(wal, position, identity.timelines(), settings.standby(), options.slot == null);
    }

    private static SlotName temporarySlotName() {
        return new SlotName("walnotify_temporary_"
                + Long.toHexString(ThreadLocalRandom.current().nextLong()));
    }

    private void requireUsable(Slot slot) {
        if (!slot.usable()) {
            throw new WalNotifyException(
                    Kind.SLOT,
                    "Slot " + slot.name().quoted() + " exists, but is not a pgoutput slot of " + server.url()
                            + ". Choose another name.");
        }
        if (slot.synced() && server.settings().standby()) {
            throw new WalNotifyException(
                    Kind.UNAVAILABLE,
                    "Slot " + slot.name().quoted() + " on " + server.url()
                            + " is a copy of the primary's, which cannot be read "
                            + "before a promotion. To decode on this standby, choose another name.");
        }
    }

    /** Ends a wait on the replication connection, from another thread. */
    void abort() {
        walsender.abort();
    }

    @Override
    public void close() {
        walsender.close();
        server.close();
    }
}
