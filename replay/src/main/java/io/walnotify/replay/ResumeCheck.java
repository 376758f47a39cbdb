package io.walnotify.replay;

import static java.util.Objects.requireNonNull;

import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.Provenance;
import io.walnotify.reader.WalMessage;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Shows that a stored position belongs to the WAL that the server has now, which after a restore it may not. The stream is started
 * at the position's last record, or at the slot if that is later, so it passes again all that the position would skip. That must
 * be the one record, or nothing. It does no I/O.
 */
final class ResumeCheck {
    private final Position stored;
    private final Provenance claimed;
    private final ContinuityCheck continuity;
    private Provenance passed;
    private WalMessage.@Nullable Begin skipped;
    private boolean done;

    /** {@code slot} is how far the slot has been confirmed. The position must have a provenance. */
    ResumeCheck(Position stored, Lsn slot, ContinuityCheck continuity) {
        this.stored = stored;
        this.claimed = requireNonNull(stored.provenance());
        this.continuity = continuity;
        passed = Provenance.start(claimed.database(), slot.max(startOf(stored)));
        if (isReachedAt(passed.lsn())) {
            finish();
        }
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
            if (namesItsTransaction()) {
                pass(begin);
            }
            finish();
            return false;
        }
        if (message instanceof WalMessage.Message record) {
            return isBeforePosition(record);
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

    private boolean isBeforePosition(WalMessage.Message record) {
        if (record.transactional()) {
            pass(requireNonNull(skipped, "the server sent a transactional message outside a transaction"));
            return true;
        }
        if (record.lsn().isAfter(stored.lsn())) {
            finish();
            return false;
        }
        passed = new Provenance(claimed.database(), Provenance.Kind.UNORDERED, record.lsn(), record.checksum());
        finishIfReached(record.lsn());
        return true;
    }

    private void pass(WalMessage.Begin transaction) {
        passed = Provenance.commit(claimed.database(), transaction.commitLsn(), transaction.commitTime());
    }

    private void finishIfReached(Lsn lsn) {
        if (isReachedAt(lsn)) {
            finish();
        }
    }

    /** Whether it vouches for the commit record at its LSN too. */
    private boolean namesItsTransaction() {
        return stored.insideTransaction() && claimed.kind() == Provenance.Kind.COMMIT;
    }

    private boolean isReachedAt(Lsn lsn) {
        return namesItsTransaction() ? lsn.isAfter(stored.lsn()) : !stored.lsn().isAfter(lsn);
    }

    private void finish() {
        if (!passed.agreesWith(claimed)) {
            throw continuity.otherWal(stored);
        }
        done = true;
    }
}
