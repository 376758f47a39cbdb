package io.walnotify.schema;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.OptionalInt;

/** Puts walnotify's schema and publication into a database, and takes them out again. */
public final class Installer {
    /** The empty publication that pgoutput is started with. */
    public static final String PUBLICATION = "walnotify";

    /** The version that {@link #script()} installs. */
    public static final int VERSION = 3;

    private Installer() {}

    /** The SQL that {@link #install} runs: one transaction, which may be run any number of times. */
    public static String script() {
        return resource("install.sql");
    }

    /**
     * Installs or upgrades. The role needs CREATE on the database, as its owner has.
     *
     * @return the version that was there before, if any
     */
    public static OptionalInt install(DatabaseUrl url) {
        try (Connection connection = url.connect()) {
            execute(connection, SearchPath.SET_TRUSTED);
            requirePrimary(connection, url);
            OptionalInt before =
                    Installation.read(connection).requireNotNewer(url).version();
            execute(connection, script());
            return before;
        } catch (SQLException e) {
            throw url.failure("install into", e);
        }
    }

    /**
     * Removes what {@link #install} and the commands' options for it have made, and nothing else.
     *
     * @param force go ahead even though the database has slots that may read the publication
     * @return whether there was anything to remove
     */
    public static boolean uninstall(DatabaseUrl url, boolean force) {
        try (Connection connection = url.connect()) {
            execute(connection, SearchPath.SET_TRUSTED);
            requirePrimary(connection, url);
            if (Installation.read(connection).requireNotNewer(url).version().isEmpty()) {
                return false;
            }
            if (!force) {
                requireNoSlots(connection, url);
            }
            ServerModule module = ServerModule.read(connection);
            module.requireNotNewer(url);
            // In the same transaction, so that a failure leaves all in place.
            execute(
                    connection,
                    (module.installed() ? "BEGIN; " + resource("uninstall-module.sql") : "")
                            + resource("uninstall.sql"));
            return true;
        } catch (SQLException e) {
            throw url.failure("uninstall from", e);
        }
    }

    /** A slot does not record its publication, so every slot of the database that walnotify could read counts. */
    private static void requireNoSlots(Connection connection, DatabaseUrl url) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery("""
                        SELECT string_agg(slot_name::text, ', ' ORDER BY slot_name)
                        FROM pg_catalog.pg_replication_slots
                        WHERE %s""".formatted(ServerModule.READABLE_SLOT))) {
            row.next();
            if (row.getString(1) != null) {
                throw new WalNotifyException(
                        Kind.SLOT,
                        "Slots in " + url + " may need the walnotify publication, and would fail for good without it: "
                                + row.getString(1) + ". Stop their readers and run 'walnotify drop-slot' on each. "
                                + "If none of them is walnotify's, use --force.");
            }
        }
    }

    private static void requirePrimary(Connection connection, DatabaseUrl url) throws SQLException {
        if (ServerSettings.read(connection).standby()) {
            throw new WalNotifyException(
                    Kind.SERVER, url + " is a standby. Run this on the primary; the standby follows by replication.");
        }
    }

    static void execute(Connection connection, String script) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            statement.execute(script);
        }
    }

    static String resource(String name) {
        try (InputStream in = requireNonNull(Installer.class.getResourceAsStream(name), name)) {
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
