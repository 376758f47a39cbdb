package io.walnotify.replay;

import static java.util.Objects.requireNonNull;

import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.OtherMessages;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.Provenance;
import io.walnotify.Rejection;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.MalformedException;
import io.walnotify.reader.NotifyData;
import io.walnotify.reader.Timelines;
import io.walnotify.reader.WalMessage;
import java.time.Clock;
import java.time.Instant;
import java.util.HexFormat;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Turns a walsender's messages into events. It does no I/O and holds no transaction: the server sends one only after
 * its commit, whole, in commit order, and without what savepoints rolled back (guarantees 1 and 2).
 *
 * <ul>
 *   <li><b>Positions grow.</b> Each event's position is after that of the event before.
 *   <li><b>Timelines end exactly.</b> The last position on a timeline is where the next one branched off.
 *   <li><b>Resume is exact.</b> Started at an event's position, it gives the events that followed that one, with the
 *       same ids. The server sends a half-delivered transaction again from its start; the part already delivered goes
 *       through folding again, and no further.
 * </ul>
 */
final class Replayer {
    private static final HexFormat HEX = HexFormat.of();
    private static final int EXCERPT_BYTES = 512;

    private interface Decoder {
        NotifyData decode() throws MalformedException;
    }

    private final Position start;
    private final Clock clock;
    private final Consumer<Event> out;
    private final Folding folding = new Folding();
    private Timelines timelines;

    /** Everything that committed before this has been replayed. */
    private Lsn reached;

    private Position reported;

    private Provenance provenance;
    /** How many records of the transaction that commits at {@link #reached} were delivered before the resume. */
    private long delivered;

    private WalMessage.@Nullable Begin transaction;
    private long ordinal;

    /** Null unless other programs' messages are delivered. */
    private @Nullable OtherMessages others;

    /** The start must have a provenance. */
    Replayer(Position start, Timelines timelines, Clock clock, Consumer<Event> out) {
        this.start = start;
        this.timelines = timelines;
        this.clock = clock;
        this.out = out;
        this.reached = start.lsn();
        this.reported = start;
        this.delivered = start.ordinal();
        this.provenance = requireNonNull(start.provenance());
        this.others = outsideTransaction(start.others());
    }

    /** Sets the history from which the next positions get their timeline. */
    void setTimelines(Timelines history) {
        timelines = history;
    }

    void accept(WalMessage message) {
        if (message instanceof WalMessage.Begin begin) {
            advanceTo(begin.commitLsn());
            transaction = begin;
        } else if (message instanceof WalMessage.Message record) {
            if (record.transactional()) {
                ordered(record, transaction());
            } else {
                unordered(record);
            }
        } else if (message instanceof WalMessage.OtherMessage other) {
            other(other);
        } else if (message instanceof WalMessage.Commit commit) {
            commit(commit);
        } else if (message instanceof WalMessage.Keepalive keepalive && transaction == null) {
            advanceTo(keepalive.lsn());
        }
    }

    /** The transaction that is being replayed. */
    WalMessage.Begin transaction() {
        return requireNonNull(transaction, "the server sent a transactional message outside a transaction");
    }

    /** Everything that committed before this has been replayed. */
    Lsn reached() {
        return reached;
    }

    /** Whether the log has moved on since the last event, through WAL with nothing to deliver. */
    boolean hasProgress() {
        return transaction == null && reached.isAfter(reported.lsn());
    }

    void reportProgress() {
        if (hasProgress()) {
            emit(new Progress(position()));
        }
    }

    private void ordered(WalMessage.Message record, WalMessage.Begin begin) {
        if (++ordinal == 1) {
            provenance = Provenance.commit(provenance.database(), reached, begin.commitTime());
        }
        Event event = event(orderedId('t', ordinal, provenance), record, () -> NotifyData.decode(record));
        if (event != null && ordinal > delivered) {
            emit(event);
        }
    }

    private void unordered(WalMessage.Message record) {
        provenance = pass(record);
        emit(requireNonNull(event(unorderedId(provenance), record, () -> NotifyData.decode(record))));
    }

    private void other(WalMessage.OtherMessage other) {
        WalMessage.Message record = other.message();
        others = record.transactional()
                ? new OtherMessages(
                        Provenance.commit(
                                provenance.database(), reached, transaction().commitTime()),
                        requireNonNull(others).ordinal() + 1)
                : new OtherMessages(pass(record), 0);
        if (other.prefix() != null && position().isAfter(start)) {
            String id = record.transactional()
                    ? orderedId('m', others.ordinal(), others.last())
                    : unorderedId(others.last());
            emit(requireNonNull(event(id, record, other::toData)));
        }
    }

    /** An unordered message's LSN is the end of its record, so a stream that starts there leaves it out and misses nothing after it. */
    private Provenance pass(WalMessage.Message unordered) {
        advanceTo(unordered.lsn());
        return unordered.asProvenance(provenance.database());
    }

    /** The time tells apart two commits that got the same LSN on timelines that diverged. */
    private static String orderedId(char kind, long ordinal, Provenance commit) {
        return kind + "-" + HEX.toHexDigits(commit.lsn().value()) + '-' + ordinal + '-'
                + Long.toHexString(commit.stamp());
    }

    private static String unorderedId(Provenance record) {
        return "u-" + HEX.toHexDigits(record.lsn().value()) + '-' + HEX.toHexDigits((int) record.stamp());
    }

    private void commit(WalMessage.Commit commit) {
        boolean hadRecords = hasPassedRecords();
        if (ordinal >= delivered) {
            delivered = 0;
        }
        advanceTo(commit.endLsn());
        transaction = null;
        ordinal = 0;
        others = outsideTransaction(others);
        folding.endTransaction();
        if (hadRecords) {
            reportProgress();
        }
    }

    private static @Nullable OtherMessages outsideTransaction(@Nullable OtherMessages others) {
        return others == null ? null : new OtherMessages(others.last(), 0);
    }

    private void emit(Event event) {
        for (int timeline = reported.timeline(); timeline < event.position().timeline(); timeline++) {
            Lsn end = timelines.endOf(timeline).orElse(Lsn.ZERO);
            if (end.isAfter(reported.lsn())) {
                out.accept(new Progress(new Position(
                        start.systemId(),
                        timeline,
                        end,
                        0,
                        reported.provenance(),
                        outsideTransaction(reported.others()))));
            }
        }
        reported = event.position();
        out.accept(event);
    }

    /** Null if the record is folded into an earlier one. */
    private @Nullable Event event(String id, WalMessage.Message record, Decoder decoder) {
        long xid = record.transactional() ? Integer.toUnsignedLong(transaction().xid()) : 0;
        Instant time = record.transactional() ? transaction().commitTime() : clock.instant();
        try {
            NotifyData data = decoder.decode();
            boolean folded = record.transactional() && data.mayFold() && folding.isRepeat(record.content());
            return folded ? null : data.toEvent(id, xid, time, position());
        } catch (MalformedException e) {
            return new Rejection(id, String.valueOf(e.getMessage()), excerpt(record.content()), time, position());
        }
    }

    private void advanceTo(Lsn lsn) {
        if (lsn.isAfter(reached)) {
            if (delivered > 0) {
                throw new WalNotifyException(
                        Kind.GAP,
                        "The stored position is after record %d of a transaction that commits at %s, but the log has no such record before %s. Correct or discard the position."
                                .formatted(delivered, reached, lsn));
            }
            reached = lsn;
        }
    }

    private boolean hasPassedRecords() {
        return ordinal > 0 || (others != null && others.ordinal() > 0);
    }

    private Position position() {
        return new Position(
                start.systemId(),
                timelines.timelineOf(reached, hasPassedRecords()),
                reached,
                ordinal,
                provenance,
                others);
    }

    private static String excerpt(byte[] content) {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < Math.min(content.length, EXCERPT_BYTES); i++) {
            if (content[i] >= ' ' && content[i] <= '~' && content[i] != '\\') {
                text.append((char) content[i]);
            } else {
                text.append("\\x").append(HEX.toHexDigits(content[i]));
            }
        }
        return text.toString();
    }
}
