package io.walnotify.hub.topology;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.reader.Snapshot;
import java.time.Instant;
import java.util.HexFormat;

/**
 * What a server showed at one moment.
 *
 * @param timeline the one on which it writes or receives; zero on a standby that does not tell
 * @param walEnd how far a standby has replayed, or a primary has flushed
 * @param written how far a standby has received; on a primary, a place at or past every commit, flushed or not
 * @param time by the server's own clock
 */
public record ServerState(
        ServerIdentity identity, Database database, int timeline, Lsn walEnd, Lsn written, Role role, Instant time) {
    /** The server writes whole pages in the background, so an end of the WAL at a page's end may lie inside a record. */
    public static final int WAL_PAGE = 8192;

    /** The database that the connection is to. */
    public record Database(long oid, String name) {
        /** The SQL for the hex of a name's bytes as they are stored. The cluster shares them, so no one database's encoding applies. */
        public static String hexOf(String name) {
            return "pg_catalog.encode(pg_catalog.replace(" + name
                    + "::pg_catalog.text, pg_catalog.chr(92), pg_catalog.repeat(pg_catalog.chr(92), 2))::pg_catalog.bytea, 'hex')";
        }

        /** Drivers send a database's name in UTF-8. */
        public static Database ofHex(long oid, String hex) {
            return new Database(oid, new String(HexFormat.of().parseHex(hex), UTF_8));
        }
    }

    /** What only one of the two kinds of server shows. */
    public sealed interface Role {}

    /** A primary. {@code recovered} is where it was promoted or last recovered, if it was. */
    public record Primary(Snapshot snapshot, Lsn recovered) implements Role {}

    /** A standby. {@code receiver} is the pid of its WAL receiver, or zero, and changes when its upstream restarts. */
    public record Standby(boolean paused, int receiver, boolean receiving) implements Role {}

    public boolean isStandby() {
        return role instanceof Standby;
    }

    public ServerState onTimeline(int known) {
        return new ServerState(identity, database, known, walEnd, written, role, time);
    }

    /**
     * Whether queries see all up to a position, provided that the two have the same history. A primary decodes a commit before the
     * transaction leaves the list of running ones, so there its id counts too, unless that is zero.
     */
    public boolean shows(Position position, long xid) {
        return position.isWithin(walEnd)
                && (timeline == 0 || timeline >= position.timeline())
                && (xid == 0
                        || !(role instanceof Primary primary)
                        || primary.snapshot().shows((int) xid));
    }

    /** Whether this is a primary that was promoted or restored without the WAL up to a position, which was read before this was. */
    public boolean hasLost(Position position) {
        if (!(role instanceof Primary primary) || timeline < position.timeline()) {
            return false;
        }
        boolean promotedSince =
                timeline > position.timeline() && !primary.recovered().equals(Lsn.ZERO);
        return !position.isWithin(promotedSince ? primary.recovered() : walEnd);
    }
}
