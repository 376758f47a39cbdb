package io.walnotify.replay;

import io.walnotify.Lsn;
import io.walnotify.reader.NotifyData;
import io.walnotify.reader.ReplicationStream;
import io.walnotify.reader.WalMessage;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;

/** A walsender that sends what a test gives it, and records what it is told. */
final class FakeStream implements ReplicationStream {
    static final int COMMIT_RECORD_BYTES = 40;

    /** Each element is what one read returns. */
    final Queue<List<WalMessage>> unread = new ArrayDeque<>();

    final List<Long> confirmations = new ArrayList<>();
    int statusUpdates;
    boolean answersRequests = true;

    private final Ticker ticker;
    private long lastReceived;

    FakeStream(Ticker ticker) {
        this.ticker = ticker;
    }

    static List<WalMessage> transaction(long commitLsn, int xid, String payload) {
        byte[] record = new NotifyData(1, "c", payload, null, Map.of(), true, false).encode();
        return List.of(
                new WalMessage.Begin(new Lsn(commitLsn), Instant.EPOCH, xid),
                new WalMessage.Message(true, new Lsn(commitLsn), record, record.length),
                new WalMessage.Commit(new Lsn(commitLsn + COMMIT_RECORD_BYTES)));
    }

    @Override
    public List<WalMessage> read() {
        if (unread.isEmpty()) {
            ticker.pause(READ_TIMEOUT.toNanos());
            return List.of();
        }
        lastReceived = ticker.nanoTime();
        return unread.remove();
    }

    @Override
    public Duration idleTime() {
        return Duration.ofNanos(ticker.nanoTime() - lastReceived);
    }

    @Override
    public void sendStatus(boolean requestReply) {
        statusUpdates++;
        if (requestReply && answersRequests) {
            unread.add(List.of(new WalMessage.Keepalive(Lsn.ZERO, false)));
        }
    }

    @Override
    public void confirm(Lsn stored) {
        confirmations.add(stored.value());
    }
}
