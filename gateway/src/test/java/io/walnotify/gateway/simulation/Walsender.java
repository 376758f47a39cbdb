package io.walnotify.gateway.simulation;

import io.walnotify.DatabaseUrl;
import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.Provenance;
import io.walnotify.WalNotifyException;
import io.walnotify.reader.SystemIdentity;
import io.walnotify.reader.WalMessage;
import io.walnotify.replay.SimulatedDecoder;
import java.net.URL;
import java.time.Clock;
import java.time.Instant;
import java.time.InstantSource;
import java.time.ZoneOffset;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** A stream on a slot: it decodes what a server shows in random pieces, and a durable one connects again by itself. */
final class Walsender {
    private static final DatabaseUrl URL = DatabaseUrl.parse("postgresql://reader@server/app");

    /** Null for a temporary slot. */
    private final String slot;

    private final InstantSource clock;
    private final Deque<WalMessage> unsent = new ArrayDeque<>();
    private Server server;
    private SimulatedDecoder decoder;
    private int incarnation;
    private int nextCommit;
    Position reached;
    boolean hasCreatedSlot;
    Instant serverStartTime;

    Walsender(String slot, Position resumeAfter, InstantSource clock) {
        this.slot = slot;
        this.reached = resumeAfter;
        this.clock = clock;
    }

    boolean isConnected() {
        return decoder != null && decoder.hasStarted();
    }

    /** Its connection ends, wherever it is. */
    void cut() {
        incarnation = -1;
    }

    List<Event> read(Server from, int most) {
        try {
            if (decoder == null) {
                connect(from);
            }
            server.requireConnected(incarnation);
            List<Event> events = decoder.decode(nextMessages(most), server.timelines);
            reached = events.isEmpty() ? reached : events.get(events.size() - 1).position();
            serverStartTime = decoder.hasStarted() ? server.startTime : serverStartTime;
            return events;
        } catch (WalNotifyException e) {
            decoder = null;
            if (slot == null || e.kind() != WalNotifyException.Kind.UNAVAILABLE) {
                throw e;
            }
            return List.of();
        }
    }

    private void connect(Server to) {
        to.requireUp();
        boolean makes = slot == null || !to.slots.containsKey(slot);
        Lsn confirmed = makes ? to.end() : to.slots.get(slot);
        if (makes && slot != null) {
            to.slots.put(slot, confirmed);
        }
        Position start = reached;
        if (start == null) {
            hasCreatedSlot |= makes;
            Provenance provenance = makes
                    ? Provenance.start(Server.DATABASE, confirmed, clock.instant())
                    : Provenance.start(Server.DATABASE, confirmed);
            start = new Position(Server.SYSTEM_ID, to.timelines.timelineOf(confirmed, false), confirmed, 0, provenance);
        }
        decoder = new SimulatedDecoder(
                start,
                confirmed,
                new SystemIdentity(Server.SYSTEM_ID, to.timelines, to.end()),
                to.standby,
                URL,
                Clock.fixed(Instant.EPOCH, ZoneOffset.UTC));
        server = to;
        incarnation = to.incarnation;
        nextCommit = (int) (decoder.from().bytesAfter(Server.FIRST) / Commit.LENGTH);
        unsent.clear();
    }

    private List<WalMessage> nextMessages(int most) {
        List<WalMessage> messages = new ArrayList<>();
        while (messages.size() < most && (!unsent.isEmpty() || nextCommit < server.wal.size())) {
            if (unsent.isEmpty()) {
                unsent.addAll(server.wal.get(nextCommit++).messages());
            }
            messages.add(unsent.remove());
        }
        return messages;
    }

    void confirm(Position stored) {
        if (slot != null && isConnected() && incarnation == server.incarnation) {
            server.slots.merge(slot, stored.lsn(), Lsn::max);
        }
    }
}
