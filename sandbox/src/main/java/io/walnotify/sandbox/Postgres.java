package io.walnotify.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A primary or a standby, with SCRAM over TCP. It keeps its port across restarts. */
public final class Postgres implements AutoCloseable {
    /** The password of the superuser, {@code postgres}. */
    public static final String PASSWORD = "sandbox-secret";

    private static final String SUPERUSER = "postgres";
    private static final String RELOADING = "received SIGHUP, reloading configuration files";

    private final PostgresInstallation installation;
    private final DataDirectory data;
    private final int port = Ports.next();
    private final Server server;

    Postgres(PostgresInstallation installation, DataDirectory data, Map<String, String> settings) {
        this.installation = installation;
        this.data = data;
        data.configure(settings);
        var command = installation.command("postgres", "-D", data.path().toString(), "-p", Integer.toString(port));
        // SIGQUIT is the immediate shutdown: it waits for no client, yet frees the shared memory.
        server = new Server(
                "PostgreSQL on port " + port,
                () -> data.workspace().launch("postgres", command, DataDirectory.ENVIRONMENT, Signal.QUIT));
    }

    public int port() {
        return port;
    }

    public int major() {
        return installation.major();
    }

    /** The postmaster's. */
    public long pid() {
        return server.program().pid();
    }

    public Path dataDirectory() {
        return data.path();
    }

    /** A libpq URL that logs in as the superuser. */
    public String url(String database) {
        return url(database, SUPERUSER, PASSWORD);
    }

    public String url(String database, String user, String password) {
        return "postgresql://" + encode(user) + ":" + encode(password) + "@" + address(database);
    }

    /** A JDBC URL that logs in as the superuser. */
    public String jdbcUrl(String database) {
        return "jdbc:postgresql://" + address(database) + "?user=" + SUPERUSER + "&password=" + PASSWORD;
    }

    /** A superuser's connection, for the caller to close. */
    public Connection connect(String database) {
        return connect(database, SUPERUSER, PASSWORD);
    }

    public Connection connect(String database, String user, String password) {
        try {
            return DriverManager.getConnection("jdbc:postgresql://" + address(database), user, password);
        } catch (SQLException e) {
            throw server.failure("refused a connection: " + e.getMessage(), e);
        }
    }

    /** Runs statements in turn on one new connection, in autocommit mode. */
    public void execute(String database, String... sql) {
        try (var connection = connect(database);
                var statement = connection.createStatement()) {
            for (String each : sql) {
                statement.execute(each);
            }
        } catch (SQLException e) {
            throw server.failure("refused a statement: " + e.getMessage(), e);
        }
    }

    /** The first column of the first row, as text. Null if that is NULL or there is no row. */
    public @Nullable String query(String database, String sql) {
        try (var connection = connect(database);
                var statement = connection.createStatement();
                var rows = statement.executeQuery(sql)) {
            return rows.next() ? rows.getString(1) : null;
        } catch (SQLException e) {
            throw server.failure("refused a query: " + e.getMessage(), e);
        }
    }

    /** ALTER SYSTEM and a reload. A parameter that cannot be reloaded also needs {@link #restart}. */
    public void set(String name, String value) {
        execute("postgres", "ALTER SYSTEM SET " + name + " = '" + value.replace("'", "''") + "'");
        reload();
    }

    /** Replaces pg_hba.conf and reloads. The methods here that run SQL need a line that admits the superuser. */
    public void replaceHba(String... lines) {
        writeFile("pg_hba.conf", String.join("\n", lines) + "\n");
        reload();
    }

    /** Writes into the data directory, with the owner and mode that the server demands of a TLS key. */
    public Path writeFile(String name, byte[] content) {
        return data.write(name, content);
    }

    public Path writeFile(String name, String content) {
        return writeFile(name, content.getBytes(UTF_8));
    }

    /** Reloads the configuration files. Every connection made afterwards sees them. */
    public void reload() {
        int before = log().lastIndexOf(RELOADING);
        server.program().send(Signal.HUP);
        // The postmaster logs this, and then reads the files before it accepts another connection.
        server.await("reload", () -> log().lastIndexOf(RELOADING) > before);
    }

    /** Starts the server and waits until it accepts connections. */
    public void start() {
        server.start(() -> data.isServedBy(pid()));
    }

    /** A fast shutdown. Returns when it is complete. */
    public void stop() {
        server.stop(Signal.INT);
    }

    public void restart() {
        stop();
        start();
    }

    /** A crash: SIGKILL for the postmaster and all its children. */
    public void kill() {
        server.program().killWithDescendants();
    }

    /** Makes this standby a primary, and waits until it is one. */
    public void promote() {
        if (!"t".equals(query("postgres", "SELECT pg_promote()"))) {
            throw server.failure("was not promoted", null);
        }
    }

    /**
     * Starts this former primary as a standby of its successor. It must have been shut down cleanly before the promotion.
     *
     * @param name as for {@link Sandbox#standbyOf(Postgres, String, Map)}
     */
    public void rejoin(Postgres primary, String name, Map<String, String> settings) {
        primary.execute("postgres", "SELECT pg_create_physical_replication_slot('" + name + "', true)");
        BaseBackup.follow(primary, name, data);
        data.configure(settings);
        start();
    }

    /** Has this standby stream from another server, through a new slot there. */
    public void follow(Postgres upstream, String name) {
        upstream.execute("postgres", "SELECT pg_create_physical_replication_slot('" + name + "', true)");
        BaseBackup.follow(upstream, name, data);
        reload();
    }

    /** Has this standby stop streaming, and waits until it has. */
    public void cutOff() {
        set("primary_conninfo", "");
        server.await("stop streaming", () -> query("postgres", "SELECT pid FROM pg_stat_wal_receiver") == null);
    }

    /** Copies all the files of this stopped server, as a snapshot of its disk does. */
    public Path snapshot() {
        DataDirectory copy = DataDirectory.empty(data.workspace(), "snapshot");
        copy.fillFrom(data.path());
        return copy.path();
    }

    /** Puts a snapshot in place of this stopped server's files, and deletes it. */
    public void restore(Path snapshot) {
        data.delete();
        data.workspace().whileOpen(() -> Files.move(snapshot, data.path()));
    }

    /** Waits until this standby has replayed all that the primary has flushed by now. */
    public void awaitReplayOf(Postgres primary) {
        String flushed = primary.query("postgres", "SELECT pg_current_wal_flush_lsn()");
        String replayed = "SELECT pg_last_wal_replay_lsn() >= '" + flushed + "'";
        server.await("replay up to " + flushed, () -> "t".equals(query("postgres", replayed)));
    }

    /** The server log, over all starts. */
    public String log() {
        return server.log();
    }

    /** Stops the server at once and deletes its data. A standby's slot stays on its primary. */
    @Override
    public void close() {
        server.program().end();
        data.delete();
    }

    PostgresInstallation installation() {
        return installation;
    }

    private String address(String database) {
        return Ports.HOST + ":" + port + "/" + encode(database);
    }

    private static String encode(String part) {
        return URLEncoder.encode(part, UTF_8).replace("+", "%20");
    }
}
