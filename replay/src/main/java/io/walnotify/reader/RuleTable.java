package io.walnotify.reader;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.Lsn;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;

/**
 * A database's permissions on channels, as {@code install.sql} stores them. A grantee is a name that stands for one role for as long
 * as that exists.
 *
 * @param protections the patterns of the channels that are closed
 * @param grants the grantees of each pattern
 * @param memberships by a role's OID, the grantees whose privileges it has
 */
public record RuleTable(
        Set<String> protections,
        Map<String, Set<String>> grants,
        Map<Long, Set<String>> memberships,
        Set<Long> superusers) {
    public static final RuleTable EMPTY = new RuleTable(Set.of(), Map.of(), Map.of(), Set.of());

    /** Each change sends a notification on this channel through the WAL. */
    public static final String CHANNEL = "walnotify.rules";

    /** The table's OID, or NULL. Unlike a cast of its name, this needs no privilege. */
    public static final String OID = relation("channel_rules");

    private static final int LONGEST_PATTERN = 63;

    /** The signature, the flags and the length of the header's extension. */
    private static final int COPY_HEADER = 19;

    /** A null grantee marks a superuser. */
    private static final String MEMBERS = """
            WITH RECURSIVE members (member, role, grantee) AS (
                SELECT polroles[1], polroles[1], polname FROM pg_policy WHERE polrelid = %s AND polroles[1] <> 0
                UNION SELECT m.member, role, grantee FROM members JOIN (
                    SELECT roleid, member FROM pg_auth_members
                    UNION ALL SELECT 'pg_database_owner'::regrole, datdba FROM pg_database WHERE datname = current_database()
                ) AS m ON m.roleid = members.member)
            SELECT member, grantee FROM members WHERE pg_has_role(member, role, 'USAGE')
            UNION ALL SELECT oid, NULL FROM pg_roles WHERE rolsuper""".formatted(relation("grantees"));

    /** A table, and how far the standby that showed it had replayed. That is zero on a primary. */
    public record Seen(RuleTable table, Lsn replayed) {}

    private static String relation(String name) {
        return "(SELECT oid FROM pg_class WHERE relname = '" + name
                + "' AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = 'walnotify'))";
    }

    /**
     * It waits only a moment for a lock, since others need the connection.
     *
     * @param known a table that is returned again if the roles are unchanged, without a look at the rows
     */
    public static Seen read(Connection connection, @Nullable RuleTable known) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(
                    "BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL lock_timeout = 100; SET LOCAL row_security = off");
            try (ResultSet row = statement.executeQuery("SELECT pg_relation_size(" + OID
                    + ") > 0, CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE '0/0' END")) {
                row.next();
                return new Seen(row.getBoolean(1) ? readRows(connection, known) : EMPTY, Lsn.parse(row.getString(2)));
            } finally {
                if (!connection.isClosed()) {
                    statement.execute("ROLLBACK");
                }
            }
        }
    }

    private static RuleTable readRows(Connection connection, @Nullable RuleTable known) throws SQLException {
        RuleTable table = new RuleTable(new HashSet<>(), new HashMap<>(), new HashMap<>(), new HashSet<>());
        try (Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery(MEMBERS)) {
            while (rows.next()) {
                if (rows.getString(2) == null) {
                    table.superusers.add(rows.getLong(1));
                } else {
                    table.memberships
                            .computeIfAbsent(rows.getLong(1), first -> new HashSet<>())
                            .add(rows.getString(2));
                }
            }
        }
        if (known != null && known.memberships.equals(table.memberships) && known.superusers.equals(table.superusers)) {
            return known;
        }
        for (ByteBuffer rows = copyRows(connection); rows.getShort() > 0; ) {
            String pattern = nextText(rows);
            String grantee = nextText(rows);
            if (grantee.isEmpty()) {
                table.protections.add(pattern);
            } else {
                table.grants.computeIfAbsent(pattern, first -> new HashSet<>()).add(grantee);
            }
        }
        return table;
    }

    /** A SELECT could run code of the table's owner, through a view or an index's expression. COPY runs none. */
    private static ByteBuffer copyRows(Connection connection) throws SQLException {
        ByteArrayOutputStream rows = new ByteArrayOutputStream();
        try {
            connection
                    .unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyOut("COPY walnotify.channel_rules (pattern, grantee) TO STDOUT (FORMAT binary)", rows);
        } catch (IOException e) {
            throw ProtocolSocket.asSqlException(e);
        }
        return ByteBuffer.wrap(rows.toByteArray()).position(COPY_HEADER);
    }

    private static String nextText(ByteBuffer rows) throws SQLException {
        int length = rows.getInt();
        String text = length < 0
                ? null
                : UTF_8.decode(rows.slice(rows.position(), length)).toString();
        if (text == null || text.codePointCount(0, text.length()) > LONGEST_PATTERN) {
            throw new SQLException("walnotify.channel_rules has a value that its constraints should have refused");
        }
        rows.position(rows.position() + length);
        return text;
    }
}
