package io.walnotify.tools.relay;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.GapKey;
import io.walnotify.reader.NotifyData;
import io.walnotify.reader.ServerConnection;
import io.walnotify.schema.OwnSession;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The connection on which a relay writes. It also holds an advisory lock for each channel that the relay serves, so a
 * relay that has lost its locks has lost the means to write as well.
 */
final class RelayWriter implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(RelayWriter.class);

    /** The timeouts free the locks of a relay that has frozen or been cut off. */
    private static final String SET_UP = "SET idle_session_timeout = '10s'; SET tcp_user_timeout = '10s'";

    /** The transaction lock lets one relay at a time take channel locks, so that two with the same channels do not end up with some each. */
    private static final String LOCK = """
            SELECT channel FROM unnest(?::text[]) AS channel
            WHERE CASE WHEN (SELECT pg_try_advisory_xact_lock(hashtext('walnotify'), 1))
                       THEN pg_try_advisory_lock(hashtextextended('walnotify relay ' || channel, 0)) END""";

    private static final String WRITE = "SELECT count(pg_logical_emit_message(true, '" + NotifyData.PREFIX
            + "', record)) FROM unnest(?::bytea[]) AS record";

    private final DatabaseUrl url;
    private final Connection connection;

    private RelayWriter(DatabaseUrl url) {
        this.url = url;
        this.connection = url.with("socketTimeout", "30")
                .with("ApplicationName", "walnotify relay")
                .connect();
    }

    /** Connects to the primary among the URL's hosts. */
    static RelayWriter connect(DatabaseUrl url, Set<String> channels) {
        RelayWriter writer = new RelayWriter(primary(url));
        try {
            writer.setUp(channels);
            return writer;
        } catch (RuntimeException e) {
            writer.close();
            throw e;
        }
    }

    private static DatabaseUrl primary(DatabaseUrl url) {
        try (ServerConnection server = ServerConnection.connect(url)) {
            if (server.settings().standby()) {
                throw new WalNotifyException(
                        Kind.SERVER,
                        server.url() + " is a standby, where NOTIFY cannot be heard. Give the primary's URL.");
            }
            server.requireLogicalDecoding();
            return server.url();
        }
    }

    private void setUp(Set<String> channels) {
        try (Statement statement = connection.createStatement()) {
            OwnSession.setUp(connection);
            statement.execute(SET_UP);

            // LISTEN would truncate a long name without an error. Its length in bytes depends on the database's
            // encoding.
            List<String> tooLong = query(
                    "SELECT c FROM unnest(?::text[]) AS c WHERE octet_length(c) > 63", channels.toArray(String[]::new));
            if (!tooLong.isEmpty()) {
                throw new WalNotifyException(
                        Kind.OTHER,
                        "Channel " + Printable.quote(tooLong.get(0))
                                + " has more than 63 bytes. Give it as NOTIFY cuts it.");
            }
        } catch (SQLException e) {
            throw url.failure("relay on", e);
        }
    }

    /** The URL of just this server. */
    DatabaseUrl url() {
        return url;
    }

    /** Locks those of the channels that no other relay serves, and returns them. It also keeps the session from timing out. */
    List<String> lock(List<String> channels) {
        try {
            return query(LOCK, channels.toArray(String[]::new));
        } catch (SQLException e) {
            throw url.failure("lock channels on", e);
        }
    }

    /** Writes records in order, in one transaction. If this fails, they may have committed or not. */
    void write(List<NotifyData> records) {
        try {
            query(WRITE, records.stream().map(NotifyData::encode).toArray(byte[][]::new));
        } catch (SQLException e) {
            throw url.failure("tell whether a batch of " + records.size() + " committed on", e);
        }
    }

    /** Writes a gap marker for each channel, signed if there is a key. */
    void writeGaps(Collection<String> channels, String reason, @Nullable GapKey key) {
        UnaryOperator<String> reasonFor = key == null ? channel -> reason : signer(key, reason);
        write(channels.stream()
                .map(channel -> new NotifyData(0, channel, reasonFor.apply(channel), null, Map.of(), false, true))
                .toList());
    }

    private UnaryOperator<String> signer(GapKey key, String reason) {
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery(
                        "SELECT system_identifier, pg_current_wal_insert_lsn() FROM pg_control_system()")) {
            row.next();
            long systemId = row.getLong(1);
            Lsn walEnd = Lsn.parse(row.getString(2));
            return channel -> key.sign(systemId, walEnd, channel, reason);
        } catch (SQLException e) {
            throw url.failure("sign gap markers on", e);
        }
    }

    private List<String> query(String sql, Object array) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            statement.setObject(1, array);
            List<String> values = new ArrayList<>();
            try (ResultSet rows = statement.executeQuery()) {
                while (rows.next()) {
                    values.add(rows.getString(1));
                }
            }
            return values;
        }
    }

    @Override
    public void close() {
        try {
            connection.close();
        } catch (SQLException e) {
            LOG.debug("A connection did not close cleanly", e);
        }
    }
}
