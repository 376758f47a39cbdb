package io.walnotify.replay;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import io.walnotify.WalNotifyException;
import io.walnotify.reader.Snapshot;
import io.walnotify.reader.Timelines;
import io.walnotify.reader.VisibilityQueries;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A server whose state a test sets. It starts as a primary on which the transactions before 100 have ended. */
final class FakeServer implements VisibilityQueries {
    static final long SYSTEM_ID = 7;

    long systemId = SYSTEM_ID;
    boolean standby;
    Lsn replayed = Lsn.ZERO;
    Timelines timelines = Timelines.FIRST;
    Snapshot snapshot = new Snapshot(100, Set.of());
    WalNotifyException.@Nullable Kind failure;
    int connectionAttempts;
    int queries;
    boolean open;

    static FakeServer standbyAt(long lsn) {
        FakeServer server = new FakeServer();
        server.standby = true;
        server.replayed = new Lsn(lsn);
        return server;
    }

    /** The history of a server that left timeline 1 at this LSN. */
    static Timelines forkedAt(long lsn) {
        return new Timelines(2, List.of(new Timelines.Ancestor(1, new Lsn(lsn))));
    }

    void promote() {
        standby = false;
        timelines = forkedAt(replayed.value());
    }

    void setRunning(Long... xids) {
        snapshot = new Snapshot(100, Set.of(xids));
    }

    VisibilityQueries connect(DatabaseUrl url) {
        connectionAttempts++;
        failIfSet();
        open = true;
        return this;
    }

    @Override
    public DatabaseUrl url() {
        return DatabaseUrl.parse("postgresql://reader@server/app");
    }

    @Override
    public long systemId() {
        return answer(systemId);
    }

    @Override
    public boolean isStandby() {
        return answer(standby);
    }

    @Override
    public Timelines timelines() {
        return answer(timelines);
    }

    @Override
    public Snapshot snapshot() {
        assertThat(standby).as("a standby was asked for a snapshot").isFalse();
        return answer(snapshot);
    }

    @Override
    public VisibleState visibleState() {
        return answer(new VisibleState(replayed, timelines, standby ? null : snapshot, Instant.EPOCH));
    }

    @Override
    public void close() {
        open = false;
    }

    private <T> T answer(T value) {
        failIfSet();
        queries++;
        return value;
    }

    private void failIfSet() {
        if (failure != null) {
            throw new WalNotifyException(failure, "The server failed.");
        }
    }
}
