package io.walnotify.reader;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import io.walnotify.Printable;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.schema.ServerModule;
import io.walnotify.schema.ServerSettings;
import io.walnotify.transport.SocketCapture;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;
import org.postgresql.PGConnection;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A replication connection: it identifies the server, makes a slot, and then becomes a {@link ReplicationStream}. */
public final class Walsender implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Walsender.class);

    /**
     * A transaction that fits into this memory is decoded some thirty times faster than one that spills to disk. The
     * memory is the server's, and is taken only while such a transaction is decoded. Only shared_buffers hints at how much
     * the server has, so this is a quarter of that, up to 2 GB. A value that an operator has set anywhere is left alone.
     */
    private static final String RAISE_DECODING_MEMORY = """
            SELECT set_config(name, greatest(setting::bigint, least(pg_size_bytes(current_setting('shared_buffers')) / 4096, 2097152))::text, false)
            FROM pg_settings WHERE name = 'logical_decoding_work_mem' AND source = 'default'""";

    /** The library is missing, is not in output_plugin_libraries, or is for another version. */
    private static final Set<String> PLUGIN_REFUSALS = Set.of("58P01", "42501", "XX000");

    private final DatabaseUrl url;
    private final SocketCapture.Connected connected;
    private final Connection connection;
    private volatile boolean creatingSlot;

    private Walsender(DatabaseUrl url, SocketCapture.Connected connected) {
        this.url = url;
        this.connected = connected;
        this.connection = connected.connection();
    }

    public static Walsender connect(DatabaseUrl url) {
        try {
            return new Walsender(
                    url, SocketCapture.connect((name, id) -> Sql.connectForReplication(url.with(name, id))));
        } catch (WalNotifyException e) {
            if (e.kind() != Kind.PRIVILEGE) {
                throw e;
            }
            String role = Printable.quote(url.user().replace("\"", "\"\""));
            throw new WalNotifyException(
                    Kind.PRIVILEGE,
                    "Role " + role + " may not read the WAL of " + url + ". As a superuser, run ALTER ROLE " + role
                            + " REPLICATION. On a managed platform, 'walnotify doctor' says how.",
                    e);
        }
    }

    public int pid() {
        return ((PGConnection) connection).getBackendPID();
    }

    public Instant serverStartTime() {
        try {
            return Sql.row(connection, "SELECT " + StartTime.SQL, row -> StartTime.parse(row.getString(1)));
        } catch (SQLException e) {
            throw url.failure("identify", e);
        }
    }

    public SystemIdentity identify() {
        try {
            return SystemIdentity.read(connection);
        } catch (SQLException e) {
            throw url.failure("identify", e);
        }
    }

    /**
     * Makes a slot. This waits for open write transactions to end, and on a standby for the primary to log which are
     * running. A durable slot is a failover slot where the server has those, and any has
     * the module's plugin where the server offers that.
     */
    public void createSlot(SlotName name, boolean temporary, ServerSettings server) {
        try {
            if (offersPlugin()) {
                createSlot(name, temporary, server, ServerModule.PLUGIN);
                return;
            }
        } catch (WalNotifyException e) {
            if (!(e.getCause() instanceof SQLException cause
                    && PLUGIN_REFUSALS.contains(String.valueOf(cause.getSQLState())))) {
                throw e;
            }
            LOG.warn(
                    "Using pgoutput in place of the module's plugin; 'walnotify doctor' says what is missing. {}",
                    e.getMessage());
        }
        createSlot(name, temporary, server, "pgoutput");
    }

    private boolean offersPlugin() {
        try {
            return ServerModule.read(connection).offersPlugin();
        } catch (SQLException e) {
            throw url.failure("look for the module on", e);
        }
    }

    private void createSlot(SlotName name, boolean temporary, ServerSettings server, String plugin) {
        boolean failover = !temporary && !server.standby() && server.major() >= 17;
        String command = "CREATE_REPLICATION_SLOT %s %s LOGICAL %s %s"
                .formatted(
                        name.quoted(),
                        temporary ? "TEMPORARY" : "",
                        plugin,
                        failover ? "(FAILOVER true, SNAPSHOT 'nothing')" : "NOEXPORT_SNAPSHOT");
        creatingSlot = true;
        try {
            int timeout = connection.getNetworkTimeout();
            // wal_sender_timeout counts only while streaming. If the answer is lost, this frees a temporary slot.
            Sql.row(connection, "SELECT set_config('idle_session_timeout', '30s', false)", row -> true);
            connection.setNetworkTimeout(Runnable::run, 0);
            Sql.row(connection, command, row -> true);
            connection.setNetworkTimeout(Runnable::run, timeout);
        } catch (SQLException e) {
            throw url.failure("create slot " + name.quoted() + " on", e);
        } finally {
            creatingSlot = false;
        }
    }

    /** Takes the slot and starts to stream. The server starts later than {@code from} if the slot is, and does not say so. */
    public ReplicationStream start(SlotName slot, Lsn from, Duration gather, Set<String> prefixes) {
        try {
            Sql.rows(connection, RAISE_DECODING_MEMORY, row -> true);
        } catch (SQLException e) {
            throw url.failure("stream from", e);
        }
        return new WalStream(url, connected, slot, from, gather, prefixes);
    }

    @Override
    public void close() {
        Sql.close(connection);
    }

    /** Ends the connection and whatever waits on it, from another thread. */
    public void abort() {
        if (creatingSlot) {
            try {
                // A walsender that is making a slot does not watch its socket, and would go on holding the slot.
                ((PGConnection) connection).cancelQuery();
            } catch (SQLException e) {
                LOG.debug("The making of a slot could not be cancelled", e);
            }
        }
        Sql.abort(connection);
    }
}
