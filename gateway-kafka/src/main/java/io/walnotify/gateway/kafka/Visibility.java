package io.walnotify.gateway.kafka;

import io.walnotify.DatabaseUrl;
import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Printable;
import io.walnotify.Provenance;
import io.walnotify.WalNotifyException;
import io.walnotify.gateway.source.SideConnection;
import io.walnotify.log.LogBatch;
import io.walnotify.reader.ServerConnection;
import io.walnotify.reader.Snapshot;
import io.walnotify.reader.StartTime;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Says whether the clients' server shows an event of the log yet. For one thread, except for {@link #isOfDatabase}. */
final class Visibility implements AutoCloseable {
    /** An answer is asked for again after this long, to notice that the server is another. */
    private static final Duration FRESH = Duration.ofMillis(500);

    /** The WAL receiver is read last, so that its timeline covers what has been replayed. */
    private static final String SQL = """
            SELECT system_identifier, d.oid, current_database(), %s, coalesce(pg_last_wal_replay_lsn(), '0/0'),
                   CASE WHEN NOT standby THEN pg_current_snapshot()::text END,
                   CASE WHEN standby THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END,
                   CASE WHEN standby THEN (SELECT received_tli FROM pg_stat_wal_receiver)
                        ELSE ('x' || left(pg_walfile_name(pg_current_wal_insert_lsn()), 8))::bit(32)::int END,
                   (SELECT pid FROM pg_stat_wal_receiver)
            FROM pg_is_in_recovery() AS standby, pg_control_system(), pg_database AS d
            WHERE d.datname = current_database()""".formatted(StartTime.SQL);

    private static final String PRIVILEGES = """
            SELECT pg_has_role('pg_read_all_stats', 'USAGE'), rolreplication OR rolsuper
            FROM pg_roles WHERE rolname = current_user""";

    /** The database that the gateway serves. */
    record Database(long systemId, long oid, String name) {
        /** A batch of format 1 has only the name. */
        boolean hasWritten(LogBatch batch) {
            Provenance provenance = batch.from().provenance();
            return batch.from().systemId() == systemId
                    && (provenance == null ? batch.database().equals(name) : provenance.database() == oid);
        }
    }

    /**
     * While this stays the same, the server's WAL only grows.
     *
     * @param timeline the one on which it writes or receives; zero if that is not known
     * @param receiver the pid of a standby's WAL receiver, which a restart of its upstream ends
     */
    record Run(Instant startTime, int timeline, int receiver) {}

    /**
     * What the server showed at one moment. Its answers hold only for a log that has {@linkplain RunCheck the same WAL}.
     *
     * @param replayed on a primary, where it was promoted or last recovered
     * @param snapshot null on a standby
     */
    record View(
            Database database,
            Run run,
            Lsn replayed,
            @Nullable Snapshot snapshot,
            Lsn walEnd) {
        boolean shows(Event event) {
            return has(event.position())
                    && (snapshot == null
                            || !(event instanceof Notification sent && sent.ordered())
                            || snapshot.shows((int) sent.xid()));
        }

        /** A server on an earlier timeline has yet to follow, or has other WAL there. */
        boolean has(Position position) {
            return reaches(walEnd, position) && run.timeline >= position.timeline();
        }

        /** Whether the server is a primary that was promoted or restored without the WAL up to a position. */
        boolean hasLost(Position position) {
            if (snapshot == null || run.timeline < position.timeline()) {
                return false;
            }
            boolean promotedSince = run.timeline > position.timeline() && !replayed.equals(Lsn.ZERO);
            return !reaches(promotedSince ? replayed : walEnd, position);
        }

        private static boolean reaches(Lsn end, Position position) {
            return position.insideTransaction()
                    ? end.isAfter(position.lsn())
                    : !position.lsn().isAfter(end);
        }
    }

    private final Supplier<DatabaseUrl> url;
    private final SideConnection server;
    private @Nullable ServerConnection walsender;
    private @Nullable View view;
    private volatile @Nullable Database database;
    private long askedAt;

    Visibility(Supplier<DatabaseUrl> url) {
        this.url = url;
        this.server = new SideConnection(url);
    }

    /** False until there has been a view. */
    boolean isOfDatabase(LogBatch batch) {
        Database known = database;
        return known != null && known.hasWritten(batch);
    }

    /** The last answer if that is fresh and passes a test, or else a new one. */
    View view(Predicate<View> isEnough) {
        if (view != null && System.nanoTime() - askedAt < FRESH.toNanos() && isEnough.test(view)) {
            return view;
        }
        view = null;
        askedAt = System.nanoTime();
        View seen = server.row(
                "check the replay of",
                SQL,
                row -> new View(
                        new Database(row.getLong(1), row.getLong(2), row.getString(3)),
                        new Run(StartTime.parse(row.getString(4)), row.getInt(8), row.getInt(9)),
                        Lsn.parse(row.getString(5)),
                        row.getString(6) == null ? null : Snapshot.parse(row.getString(6)),
                        Lsn.parse(row.getString(7))));
        Run run = seen.run();
        if (run.timeline() == 0) {
            run = new Run(run.startTime(), timelineWithoutReceiver(), run.receiver());
        } else {
            closeWalsender();
        }
        database = seen.database();
        view = new View(seen.database(), run, seen.replayed(), seen.snapshot(), seen.walEnd());
        return view;
    }

    /** A standby tells its timeline to a walsender too. An ordinary login learns only a lower bound, minutes late. */
    private int timelineWithoutReceiver() {
        DatabaseUrl standby = url.get();
        if (walsender != null && !walsender.url().equals(standby)) {
            closeWalsender();
        }
        if (walsender == null) {
            record Privileges(boolean statistics, boolean replication) {}
            Privileges login =
                    server.row("query", PRIVILEGES, row -> new Privileges(row.getBoolean(1), row.getBoolean(2)));
            if (!login.replication() && login.statistics()) {
                return 0;
            }
            if (!login.replication()) {
                String role = Printable.quote(standby.user().replace("\"", "\"\""));
                throw new WalNotifyException(
                        WalNotifyException.Kind.PRIVILEGE,
                        "Standby " + standby + " does not tell role " + role
                                + " its timeline, so after a failover the gateway "
                                + "could deliver commits that the standby lacks. On the primary, run GRANT pg_read_all_stats TO "
                                + role + ".");
            }
            walsender = ServerConnection.connect(standby);
        }
        try {
            return walsender.timelines().current();
        } catch (WalNotifyException e) {
            closeWalsender();
            throw e;
        }
    }

    private void closeWalsender() {
        if (walsender != null) {
            walsender.close();
            walsender = null;
        }
    }

    @Override
    public void close() {
        closeWalsender();
        server.close();
    }
}
