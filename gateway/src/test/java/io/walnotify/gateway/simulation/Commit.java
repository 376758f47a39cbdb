package io.walnotify.gateway.simulation;

import io.walnotify.Lsn;
import io.walnotify.reader.NotifyData;
import io.walnotify.reader.RuleTable;
import io.walnotify.reader.WalMessage;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** A transaction that has committed, as the checker knows it. */
final class Commit {
    /** How a notification was sent. */
    enum Way {
        WAL,
        STOCK,
        /** By stock NOTIFY, with the module's copy in the WAL. */
        COPIED,
        GAP_MARKER
    }

    /** Its payload is unique, but a WAL notification may be in its transaction twice, to be folded. */
    record Note(Commit commit, int order, Way way, String channel, String payload, int pid) {
        @Override
        public String toString() {
            return payload + " (" + way + " on " + channel + ")";
        }
    }

    static final int LENGTH = 48;

    final Lsn lsn;
    final Instant time;
    private final Instant stamp;
    final int xid;
    final List<Note> notes = new ArrayList<>();

    /** The rules on channels that it has set, if any. */
    RuleTable rules;

    /** The tables of subscriptions as it has left them, if it has written there. */
    PlaceTables.Content places;

    /** The state of the {@link Permissions} under which it has committed. */
    int permissions;

    /** Whether a failover or a restore has taken it away. */
    boolean erased;

    Commit(Lsn lsn, Instant time, boolean applied, int xid) {
        stamp = applied ? time.minusSeconds(3600) : time;
        this.lsn = lsn;
        this.time = time;
        this.xid = xid;
    }

    Lsn end() {
        return new Lsn(lsn.value() + LENGTH);
    }

    /** What a walsender sends of it. */
    List<WalMessage> messages() {
        List<WalMessage> messages = new ArrayList<>(List.of(new WalMessage.Begin(lsn, stamp, xid)));
        for (Note note : notes) {
            byte[] record = new NotifyData(
                            note.pid(),
                            note.channel(),
                            note.payload(),
                            null,
                            Map.of(),
                            note.way() != Way.COPIED,
                            note.way() == Way.GAP_MARKER)
                    .encode();
            int times = note.way() == Way.STOCK ? 0 : note.way() == Way.WAL && note.order() % 5 == 0 ? 2 : 1;
            messages.addAll(Collections.nCopies(times, new WalMessage.Message(true, lsn, record, record.length)));
        }
        if (rules != null) {
            byte[] marker = new NotifyData(7, RuleTable.CHANNEL, "", null, Map.of(), true, false).encode();
            messages.add(new WalMessage.Message(true, lsn, marker, marker.length));
        }
        messages.add(new WalMessage.Commit(end()));
        return messages;
    }

    @Override
    public String toString() {
        return notes + " at " + lsn;
    }
}
