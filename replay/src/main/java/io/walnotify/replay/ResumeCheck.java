package io.walnotify.replay;

import static java.util.Objects.requireNonNull;

import io.walnotify.Lsn;
import io.walnotify.OtherMessages;
import io.walnotify.Position;
import io.walnotify.Provenance;
import io.walnotify.reader.WalMessage;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Shows that a stored position belongs to the WAL that the server has now, which after a restore it may not. The stream is started
 * at the position's last record, or at the slot if that is later, so it passes again all that the position would skip. That must
 * be the one record, or nothing. The same goes for other programs' messages, if the position counts those. It does no I/O.
 */
final class ResumeCheck {
    /** The last message of one kind that the position names, and the last that has been passed again. */
    private static final class LastMessage {
        final Provenance claimed;

        /** Whether the position vouches for the commit record at its LSN too. */
        final boolean namesItsTransaction;

        Provenance passed;

        LastMessage(Provenance claimed, long ordinal, Lsn start) {
            this.claimed = claimed;
            namesItsTransaction = ordinal > 0 && claimed.kind() == Provenance.Kind.COMMIT;
            passed = Provenance.start(claimed.database(), start);
        }

        void pass(WalMessage.Begin transaction) {
            passed = Provenance.commit(claimed.database(), transaction.commitLsn(), transaction.commitTime());
        }
    }

    private final Position stored;
    private final ContinuityCheck continuity;

    /** That of notify-data, and then that of other programs if the position has one. */
    private final List<LastMessage> lastMessages = new ArrayList<>();

    private WalMessage.@Nullable Begin skipped;
    private boolean done;

    /** {@code slot} is how far the slot has been confirmed. The position must have a provenance. */
    ResumeCheck(Position stored, Lsn slot, ContinuityCheck continuity) {
        this.stored = stored;
        this.continuity = continuity;
        Lsn start = slot.max(startOf(stored));
        lastMessages.add(new LastMessage(requireNonNull(stored.provenance()), stored.ordinal(), start));
        OtherMessages others = stored.others();
        if (others != null) {
            lastMessages.add(new LastMessage(others.last(), others.ordinal(), start));
        }
        finishIfReached(start);
    }

    /** Where to start the stream. Only the end of an unordered record is known, so for one that is wherever the slot stands. */
    static Lsn startOf(Position stored) {
        Provenance last = requireNonNull(stored.provenance());
        return last.kind() == Provenance.Kind.UNORDERED ? Lsn.ZERO : last.lsn();
    }

    /** Whether the position has proved right. Until then nothing may be delivered or confirmed. */
    boolean isDone() {
        return done;
    }

    /**
     * Takes the stream's next messages, and returns those that lie after the position.
     *
     * @throws WalNotifyException if the WAL is not the one that the position was read from
     */
    List<WalMessage> skip(List<WalMessage> messages) {
        int next = 0;
        while (!done && next < messages.size() && isBeforePosition(messages.get(next))) {
            next++;
        }
        return messages.subList(next, messages.size());
    }

    private boolean isBeforePosition(WalMessage message) {
        if (message instanceof WalMessage.Begin begin) {
            if (stored.lsn().isAfter(begin.commitLsn())) {
                skipped = begin;
                return true;
            }
            lastMessages.stream().filter(last -> last.namesItsTransaction).forEach(last -> last.pass(begin));
            finish();
            return false;
        }
        if (message instanceof WalMessage.Message record) {
            return isBeforePosition(record, lastMessages.get(0));
        }
        if (message instanceof WalMessage.OtherMessage other) {
            return isBeforePosition(other.message(), lastMessages.get(1));
        }
        if (message instanceof WalMessage.Commit commit) {
            skipped = null;
            finishIfReached(commit.endLsn());
            return true;
        }
        if (skipped == null) {
            finishIfReached(((WalMessage.Keepalive) message).lsn());
        }
        return !done;
    }

    private boolean isBeforePosition(WalMessage.Message record, LastMessage last) {
        if (record.transactional()) {
            last.pass(requireNonNull(skipped, "the server sent a transactional message outside a transaction"));
            return true;
        }
        if (record.lsn().isAfter(stored.lsn())) {
            finish();
            return false;
        }
        last.passed = record.asProvenance(last.claimed.database());
        finishIfReached(record.lsn());
        return true;
    }

    private void finishIfReached(Lsn lsn) {
        boolean awaitsTransaction = lastMessages.stream().anyMatch(last -> last.namesItsTransaction);
        if (awaitsTransaction ? lsn.isAfter(stored.lsn()) : !stored.lsn().isAfter(lsn)) {
            finish();
        }
    }

    private void finish() {
        if (!lastMessages.stream().allMatch(last -> last.passed.agreesWith(last.claimed))) {
            throw continuity.otherWal(stored);
        }
        done = true;
    }
}
