package io.walnotify.hub.topology;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The ways that a database's notifications can take, as its primary is set up.
 *
 * @param wal whether they can be sent through the WAL, and read there
 * @param allCaptured whether the module writes every role's stock notifications there
 * @param bypass what keeps some of those from the stock queue, or null
 */
public record NotifyPaths(
        boolean wal, boolean allCaptured, @Nullable String bypass) {
    /** What is assumed of a primary that cannot be asked. */
    public static final NotifyPaths UNKNOWN = new NotifyPaths(false, false, null);

    /** The module's settings are looked at only where it is set up, since that is slow. */
    static final String QUERY = """
        WITH own AS (SELECT setrole, lower(split_part(setting, '=', 2)) AS mode FROM pg_db_role_setting, unnest(setconfig) AS setting
                     WHERE starts_with(setting, 'walnotify.capture=')
                       AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database())))
        SELECT to_regnamespace('walnotify') IS NOT NULL AND EXISTS (SELECT FROM pg_publication WHERE pubname = 'walnotify')
                   AND current_setting('wal_level') = ANY (CASE WHEN current_setting('server_version_num')::int < 190000
                                                                THEN '{logical}' ELSE '{logical,replica}' END::text[]),
               to_regnamespace('walnotify_shadow') IS NOT NULL,
               CASE WHEN to_regnamespace('walnotify_module') IS NULL THEN '{off}' ELSE coalesce((
                   SELECT ARRAY(SELECT mode FROM own) || CASE
                       WHEN EXISTS (SELECT FROM own WHERE setrole = 0) THEN '{}'
                       WHEN source IN ('database', 'global') THEN '{outdated}'
                       WHEN source IN ('user', 'database user', 'client') THEN '{hidden}'
                       ELSE ARRAY[setting] END
                   FROM pg_settings WHERE name = 'walnotify.capture'), '{off}') END""";

    /** Null if the session still has a value that its database has lost, which hides the server's. */
    static @Nullable NotifyPaths of(ResultSet row) throws SQLException {
        List<String> modes = List.of((String[]) row.getArray(3).getArray());
        boolean wal = row.getBoolean(1);
        String bypass =
                wal && modes.contains("wal") ? "walnotify.capture = wal" : row.getBoolean(2) ? "the shadow" : null;
        return modes.contains("outdated")
                ? null
                : new NotifyPaths(wal, wal && Set.of("both", "wal").containsAll(modes), bypass);
    }
}
