package io.walnotify.replay;

import static java.util.Objects.requireNonNullElse;

import io.walnotify.Lsn;
import io.walnotify.OtherMessages;
import io.walnotify.Position;
import io.walnotify.Provenance;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.ReplicationStream;
import io.walnotify.reader.ServerConnection;
import io.walnotify.reader.Slot;
import io.walnotify.reader.SystemIdentity;
import io.walnotify.reader.Walsender;
import java.sql.SQLException;
import java.time.Instant;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds or makes a stream's slot on one server, and starts to read it if that leaves no gap. */
final class SlotTaker {
    private static final Logger LOG = LoggerFactory.getLogger(SlotTaker.class);

    /** Not supported, not in the prerequisite state, and not permitted. */
    private static final Set<String> REFUSALS = Set.of("0A000", "55000", "42501");

    private final StreamOptions options;
    private final ServerConnection server;
    private final Walsender walsender;
    private boolean createdSlot;

    SlotTaker(StreamOptions options, ServerConnection server, Walsender walsender) {
        this.options = options;
        this.server = server;
        this.walsender = walsender;
    }

    boolean hasCreatedSlot() {
        return createdSlot;
    }

    StartedStream start(@Nullable Position resumeAfter, StreamGauges gauges) {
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
        Position stored = resumeAfter == null ? null : complete(resumeAfter, database);
        ReplicationStream wal = walsender.start(
                name, stored == null ? Lsn.ZERO : ResumeCheck.startOf(stored), options.gather, options.prefixes);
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
                : complete(
                        new Position(
                                identity.systemId(),
                                identity.timelines().timelineOf(confirmed, false),
                                confirmed,
                                0,
                                made
                                        ? Provenance.start(database, confirmed, before)
                                        : Provenance.start(database, confirmed)),
                        database);
        LOG.info("Reading slot {} on {} from {}", name.quoted(), server.url(), position);
        return new StartedStream(
                wal,
                position,
                new ResumeCheck(position, confirmed, continuity),
                identity.timelines(),
                standby,
                options.slot == null);
    }

    /** What a position does not say of the messages before it is taken on trust, and it vouches for those that follow. */
    private Position complete(Position position, long database) {
        Provenance trusted = Provenance.start(database, position.lsn());
        return new Position(
                position.systemId(),
                position.timeline(),
                position.lsn(),
                position.ordinal(),
                requireNonNullElse(position.provenance(), trusted),
                options.prefixes.isEmpty()
                        ? null
                        : requireNonNullElse(position.others(), new OtherMessages(trusted, 0)));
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

    void requireUsable(Slot slot) {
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
}
