package io.walnotify.replay;

import static java.util.Objects.requireNonNull;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.Printable;
import io.walnotify.Provenance;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.ReplicationStream;
import io.walnotify.reader.ServerConnection;
import io.walnotify.reader.Slot;
import io.walnotify.reader.SynchronousStandbyNames;
import io.walnotify.reader.SystemIdentity;
import io.walnotify.reader.Walsender;
import java.sql.SQLException;
import java.time.Clock;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The server that is decoded: which one it is, its two connections, and how a slot on it is taken without a gap. */
final class ReplicationSource implements SourceMonitor, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ReplicationSource.class);

    /** Not supported, not in the prerequisite state, and not permitted. */
    private static final Set<String> REFUSALS = Set.of("0A000", "55000", "42501");

    private final StreamOptions options;
    private final ServerConnection server;
    private final Walsender walsender;
    private final @Nullable DatabaseUrl servedStandby;
    private boolean createdSlot;

    private ReplicationSource(StreamOptions options, ServerConnection server, @Nullable DatabaseUrl servedStandby) {
        this.options = options;
        this.server = server;
        this.servedStandby = servedStandby;
        server.requireLogicalDecoding();
        this.walsender = Walsender.connect(server.url());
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
        return createdSlot;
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
        StartedStream started = start(sink.lastOffered(), gauges);
        // Only now is this server known to have all that was delivered before.
        if (servedStandby == null) {
            gauges.serverStartTime(serverStartTime);
        }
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

    private StartedStream start(@Nullable Position resumeAfter, StreamGauges gauges) {
        checkServer();
        SlotName name = options.slot != null ? options.slot : temporarySlotName();
        boolean standby = server.settings().standby();
        long database = server.databaseOid();
        ContinuityCheck continuity = new ContinuityCheck(name, server.url());
        if (resumeAfter != null) {
            continuity.requireHistory(resumeAfter, walsender.identify(), standby);
            continuity.requireDatabase(resumeAfter, database);
        }
        Instant before = Instant.now();
        boolean made = findOrMakeSlot(name, resumeAfter, standby, continuity, gauges);

        SystemIdentity identity = walsender.identify();
        Position stored = resumeAfter == null ? null : withProvenance(resumeAfter, database);
        ReplicationStream wal =
                walsender.start(name, stored == null ? Lsn.ZERO : ResumeCheck.startOf(stored), options.gather);
        // The slot is checked again, now that nobody else can move it.
        Slot held = continuity.requireSlot(stored, server.slot(name));
        if (held.holder() != walsender.pid()) {
            throw new WalNotifyException(
                    Kind.UNAVAILABLE,
                    "Two connections to " + server.url()
                            + " reached different servers. Give each server's own address.");
        }
        Lsn confirmed = held.confirmed();
        Position position = stored != null
                ? stored
                : new Position(
                        identity.systemId(),
                        identity.timelines().timelineOf(confirmed, false),
                        confirmed,
                        0,
                        made ? Provenance.start(database, confirmed, before) : Provenance.start(database, confirmed));
        LOG.info("Reading slot {} on {} from {}", name.quoted(), server.url(), position);
        return new StartedStream(
                wal,
                position,
                new ResumeCheck(position, confirmed, continuity),
                identity.timelines(),
                standby,
                options.slot == null);
    }

    /** One that was stored without a provenance is taken on trust, and vouches for what follows it. */
    private static Position withProvenance(Position stored, long database) {
        return stored.provenance() != null
                ? stored
                : new Position(
                        stored.systemId(),
                        stored.timeline(),
                        stored.lsn(),
                        stored.ordinal(),
                        Provenance.start(database, stored.lsn()));
    }

    /** Returns whether it has made the slot. */
    private boolean findOrMakeSlot(
            SlotName name,
            @Nullable Position resumeAfter,
            boolean standby,
            ContinuityCheck continuity,
            StreamGauges gauges) {
        Optional<Slot> found = server.slot(name);
        boolean mayFallBack = standby && options.primary != null;
        if (mayFallBack && found.map(Slot::synced).orElse(resumeAfter != null)) {
            // The slot is lost, unless this standby cannot decode and it was made on the primary. Only trying shows
            // which.
            createSlot(temporarySlotName(), true, mayFallBack, gauges);
        }
        found.ifPresent(this::requireUsable);
        SlotClaims claims = new SlotClaims(server, name);
        // A stream that has delivered from the slot before has shown that it is the owner's.
        String owner = options.slot != null && Objects.equals(resumeAfter, options.resumeAfter) ? options.owner : null;
        if (resumeAfter != null || found.isPresent()) {
            if (owner != null && found.isPresent()) {
                claims.requireOwner(owner);
            }
            continuity.requireSlot(resumeAfter, found);
            return false;
        }
        Runnable creation = () -> createSlot(name, options.slot == null, mayFallBack, gauges);
        if (owner == null) {
            creation.run();
        } else {
            claims.create(owner, creation);
        }
        createdSlot = options.slot != null;
        gauges.slotCreated();
        return true;
    }

    private void createSlot(SlotName name, boolean temporary, boolean mayFallBack, StreamGauges gauges) {
        try {
            new SlotCreation(walsender, server, name, gauges).run(temporary, options.primary);
        } catch (WalNotifyException e) {
            if (mayFallBack
                    && e.getCause() instanceof SQLException cause
                    && REFUSALS.contains(String.valueOf(cause.getSQLState()))) {
                throw new StandbyRefusal(e);
            }
            throw e;
        }
    }

    private static SlotName temporarySlotName() {
        return new SlotName("walnotify_temporary_"
                + Long.toHexString(ThreadLocalRandom.current().nextLong()));
    }

    private void requireUsable(Slot slot) {
        if (!slot.usable()) {
            throw new WalNotifyException(
                    Kind.SLOT,
                    "Slot " + slot.name().quoted() + " exists, but is not a pgoutput or walnotify slot of "
                            + server.url() + ". Choose another name.");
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
