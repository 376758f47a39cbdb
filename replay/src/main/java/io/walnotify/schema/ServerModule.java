package io.walnotify.schema;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What a server and a database have of the optional module, as any role can see it.
 *
 * @param preloaded whether the server has the library in {@code shared_preload_libraries}
 * @param version of what {@link #install} has made in this database, or zero
 * @param notifyInC whether {@code walnotify.notify} is the module's
 * @param captureModes each value of {@code walnotify.capture} other than off, for this session or for any role in this database
 */
public record ServerModule(boolean preloaded, int version, boolean notifyInC, Set<String> captureModes) {
    /** The name of the library, and so of its output plugin. */
    public static final String PLUGIN = "walnotify";

    /** A condition on {@code pg_replication_slots}: whether walnotify could read the slot. */
    public static final String READABLE_SLOT = "plugin IN ('pgoutput', 'walnotify') AND database = current_database()";

    /** The SQLSTATE of the module's warning to a LISTEN that it will not hear captured notifications. */
    public static final String NATIVE_LISTEN = "WN003";

    private static final int VERSION = 2;

    /** The search_path must have only pg_catalog in it. */
    public static ServerModule read(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery("""
                        SELECT EXISTS (SELECT FROM pg_settings WHERE name = 'walnotify.capture'),
                               substring(obj_description(to_regnamespace('walnotify_module'), 'pg_namespace'),
                                         '^walnotify module version ([0-9]{1,9})$')::int,
                               EXISTS (SELECT FROM pg_proc WHERE pronamespace = to_regnamespace('walnotify') AND prosrc = 'walnotify_notify'),
                               ARRAY(SELECT lower(current_setting('walnotify.capture', true))
                                     UNION SELECT lower(split_part(setting, '=', 2)) FROM pg_db_role_setting, unnest(setconfig) AS setting
                                     WHERE starts_with(setting, 'walnotify.capture=')
                                       AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database())))""")) {
            row.next();
            Set<String> modes = Stream.of((String[]) row.getArray(4).getArray())
                    .filter(mode -> "both".equals(mode) || "wal".equals(mode))
                    .collect(Collectors.toSet());
            return new ServerModule(row.getBoolean(1), row.getInt(2), row.getBoolean(3), modes);
        }
    }

    public static ServerModule read(DatabaseUrl url) {
        try (Connection connection = url.connect()) {
            OwnSession.setUp(connection);
            return read(connection);
        } catch (SQLException e) {
            throw url.failure("read the settings of", e);
        }
    }

    public boolean installed() {
        return version > 0;
    }

    /** Whether the server is known to have the library, so that a new slot should try its plugin. */
    public boolean offersPlugin() {
        return preloaded || installed();
    }

    /** Whether some writers' stock notifications are kept from the stock queue. */
    public boolean bypassesStockQueue() {
        return installed() && captureModes.contains("wal");
    }

    /** The SQL that {@link #install} runs, after {@link Installer#script()}. */
    public static String script() {
        return Installer.resource("module.sql");
    }

    /** Needs walnotify installed, a superuser, and the library on the server. {@link Installer#uninstall} undoes it. */
    public static void install(DatabaseUrl url) {
        run(url, "set the module up in", script());
    }

    /** Leaves the rest of the installation, with the functions that need no library. False if there was nothing to remove. */
    public static boolean uninstall(DatabaseUrl url) {
        boolean installed = read(url).installed();
        if (installed) {
            run(url, "remove the module from", Installer.resource("uninstall-module.sql"));
            Installer.install(url);
        }
        return installed;
    }

    private static void run(DatabaseUrl url, String action, String script) {
        try (Connection connection = url.connect()) {
            Installer.execute(connection, SearchPath.SET_TRUSTED);
            read(connection).requireNotNewer(url);
            Installer.execute(connection, script);
        } catch (SQLException e) {
            if ("58P01".equals(e.getSQLState())) {
                throw new WalNotifyException(
                        Kind.SERVER,
                        url
                                + " lacks the library walnotify. Run 'make install' in extension/ on that server and its standbys.",
                        e);
            }
            if ("42883".equals(e.getSQLState())) {
                throw new WalNotifyException(
                        Kind.SERVER,
                        url
                                + " has an older library walnotify. Run 'make install' in extension/ on that server and its standbys, restart them, and install again.",
                        e);
            }
            if ("42501".equals(e.getSQLState())) {
                throw new WalNotifyException(
                        Kind.PRIVILEGE, "Cannot " + action + " " + url + ": that needs a superuser.", e);
            }
            throw url.failure(action, e);
        }
    }

    void requireNotNewer(DatabaseUrl url) {
        if (version > VERSION) {
            throw new WalNotifyException(
                    Kind.INSTALLATION,
                    url + " is set up for version " + version + " of the module, and this release knows only up to "
                            + VERSION + ". Use a newer walnotify.");
        }
    }
}
