package io.walnotify.gateway.kafka;

import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.gateway.source.SideConnection;
import io.walnotify.reader.Snapshot;
import io.walnotify.reader.StartTime;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Says whether the clients' server shows an event of the log yet. It needs only an ordinary login. For one thread. */
final class Visibility implements AutoCloseable {
    /** An answer is asked for again after this long, to notice that the server is another. */
    private static final Duration FRESH = Duration.ofMillis(500);

    private static final String SQL = """
            SELECT system_identifier, current_database(), %s, coalesce(pg_last_wal_replay_lsn(), '0/0'),
                   CASE WHEN NOT standby THEN pg_current_snapshot()::text END,
                   CASE WHEN standby THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END,
                   CASE WHEN NOT standby THEN ('x' || left(pg_walfile_name(pg_current_wal_insert_lsn()), 8))::bit(32)::int END
            FROM pg_is_in_recovery() AS standby, pg_control_system()""".formatted(StartTime.SQL);

    /**
     * What the server showed at one moment.
     *
     * @param replayed on a primary, where it was promoted or last recovered
     * @param snapshot null on a standby
     * @param timeline zero on a standby, which does not tell an ordinary login
     */
    record View(
            long systemId,
            String database,
            Instant startTime,
            Lsn replayed,
            @Nullable Snapshot snapshot,
            Lsn walEnd,
            int timeline) {
        boolean shows(Event event) {
            return has(event.position())
                    && (snapshot == null
                            || !(event instanceof Notification sent && sent.ordered())
                            || snapshot.shows((int) sent.xid()));
        }

        /** A primary on an earlier timeline has been replaced, and has other WAL there. */
        boolean has(Position position) {
            return reaches(walEnd, position) && (snapshot == null || timeline >= position.timeline());
        }

        /** Whether the server was promoted without the WAL up to a position. */
        boolean hasLost(Position position) {
            return timeline > position.timeline() && !replayed.equals(Lsn.ZERO) && !reaches(replayed, position);
        }

        private static boolean reaches(Lsn end, Position position) {
            return position.insideTransaction()
                    ? end.isAfter(position.lsn())
                    : !position.lsn().isAfter(end);
        }
    }

    private final SideConnection server;
    private @Nullable View view;
    private long askedAt;

    Visibility(SideConnection server) {
        this.server = server;
    }

    /** The last answer if that is fresh and passes a test, or else a new one. */
    View view(Predicate<View> isEnough) {
        if (view != null && System.nanoTime() - askedAt < FRESH.toNanos() && isEnough.test(view)) {
            return view;
        }
        view = null;
        askedAt = System.nanoTime();
        view = server.row(
                "check the replay of",
                SQL,
                row -> new View(
                        row.getLong(1),
                        row.getString(2),
                        StartTime.parse(row.getString(3)),
                        Lsn.parse(row.getString(4)),
                        row.getString(5) == null ? null : Snapshot.parse(row.getString(5)),
                        Lsn.parse(row.getString(6)),
                        row.getInt(7)));
        return view;
    }

    @Override
    public void close() {
        server.close();
    }
}
