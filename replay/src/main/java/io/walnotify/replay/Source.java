package io.walnotify.replay;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.Printable;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.Identity;
import io.walnotify.reader.Server;
import io.walnotify.reader.Slot;
import io.walnotify.reader.SynchronousStandbyNames;
import io.walnotify.reader.Timelines;
import io.walnotify.reader.WalStream;
import io.walnotify.reader.Walsender;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The server that is decoded: which one it is, its two connections, and how a slot on it is taken without a gap. */
final class Source implements AutoCloseable {
    /** A stream that is known to go on exactly from {@code position}. */
    record Started(WalStream wal, Position position, Timelines timelines, boolean onStandby) {}

    private static final Logger LOG = LoggerFactory.getLogger(Source.class);

    private final StreamOptions options;
    private final Server server;
    private final Walsender walsender;
    private final @Nullable DatabaseUrl standInFor;

    private Source(StreamOptions options, Server server, @Nullable DatabaseUrl standInFor) {
        this.options = options;
        this.server = server;
        this.standInFor = standInFor;
        server.requireLogicalDecoding();
        this.walsender = Walsender.connect(server.url());
    }

    static Source connect(StreamOptions options) {
        Server server = Server.connect(options.database);
        try {
            var settings = server.settings();
            if (options.primary == null
                    || !settings.standby()
                    || settings.obstacle().isEmpty()) {
                return new Source(options, server, null);
            }
            DatabaseUrl standby = server.url();
            LOG.info(
                    "Decoding on the primary, since {} {}",
                    standby,
                    settings.obstacle().get());
            server.close();
            server = Server.connect(options.primary);
            return new Source(options, server, standby);
        } catch (RuntimeException e) {
            server.close();
            throw e;
        }
    }

    Server server() {
        return server;
    }

    int walsenderPid() {
        return walsender.pid();
    }

    boolean temporary() {
        return options.slot == null;
    }

    /** The standbys that must show a transaction before it is delivered. */
    List<Standby> standbys(long systemId) {
        return Stream.concat(
                        Stream.ofNullable(standInFor).map(url -> new Standby(url, systemId, true)),
                        options.waitFor.stream().map(url -> new Standby(url, systemId, false)))
                .toList();
    }

    void check() {
        requireNotSynchronous(server.pulse());
        if (options.slot != null) {
            server.slot(options.slot).ifPresent(this::requireUsable);
        }
        for (Standby standby : standbys(server.systemId())) {
            try (standby) {
                standby.look();
            }
        }
    }

    /** Commits would wait for Kafka, and count as replicated when no standby has them. */
    void requireNotSynchronous(Server.Pulse pulse) {
        if (!pulse.standby()
                && SynchronousStandbyNames.matches(pulse.synchronousStandbyNames(), pulse.applicationName())) {
            throw new WalNotifyException(
                    Kind.SERVER,
                    ("synchronous_standby_names on %s is %s, which would count this reader (%s) as a synchronous standby. "
                                    + "List the real standbys by name there, and reload.")
                            .formatted(
                                    server.url(),
                                    Printable.quote(pulse.synchronousStandbyNames()),
                                    Printable.quote(pulse.applicationName())));
        }
    }

    Started start(@Nullable Position resumeAfter) {
        requireNotSynchronous(server.pulse());
        SlotName name = options.slot != null ? options.slot : temporarySlotName();
        var settings = server.settings();
        Continuity continuity = new Continuity(name, server.url());
        if (resumeAfter != null) {
            continuity.requireHistory(resumeAfter, walsender.identify(), settings.standby());
        }
        Optional<Slot> found = server.slot(name);
        found.ifPresent(this::requireUsable);
        if (resumeAfter == null && found.isEmpty()) {
            new SlotCreation(walsender, server, name).run(temporary(), options.primary);
        } else {
            continuity.requireSlot(resumeAfter, found);
        }

        Identity identity = walsender.identify();
        WalStream wal = walsender.start(name, resumeAfter == null ? Lsn.ZERO : resumeAfter.lsn(), options.gather);
        // Again, now that nobody else can move the slot.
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
        return new Started(wal, position, identity.timelines(), settings.standby());
    }

    private static SlotName temporarySlotName() {
        return new SlotName("walnotify_temporary_" + Long.toHexString(ThreadLocalRandom.current().nextLong()));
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
