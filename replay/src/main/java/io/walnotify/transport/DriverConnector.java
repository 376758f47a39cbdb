package io.walnotify.transport;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.walnotify.conninfo.Conninfo;
import io.walnotify.conninfo.PasswordFile;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;
import org.postgresql.PGProperty;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Has pgjdbc open a connection to one server, with what libpq does and pgjdbc does not. */
public final class DriverConnector {
    private static final Logger LOG = LoggerFactory.getLogger(DriverConnector.class);

    /** The SQLSTATE with which the driver itself refuses a server. */
    private static final String REJECTED = "08004";

    /** A URL that names a class for one of these leaves TLS to pgjdbc. */
    private static final List<String> TLS_PLUGINS = List.of("sslfactory", "sslhostnameverifier", "sslpasswordcallback");

    private final Conninfo.Server server;
    private final String database;
    private final Map<String, String> given;
    private final TlsSettings tls;

    /** {@code properties} has the user, and a {@code hostaddr} only if it is this server's. */
    public DriverConnector(Conninfo.Server server, String database, Map<String, String> properties) {
        this.server = server;
        this.database = database;
        this.given = properties;
        this.tls = new TlsSettings(properties);
    }

    public Connection connect() throws SQLException {
        for (String name : List.of("requireAuth", "channelBinding")) {
            // An older driver would ignore the property.
            if (!given.getOrDefault(name, "prefer").matches("prefer|disable") && PGProperty.forName(name) == null) {
                throw new SQLException(Conninfo.libpqName(name) + " needs a newer version of pgjdbc", REJECTED);
            }
        }
        Connection connection = connectWithFallback();
        if (tls.requiresClientCertificate()) {
            requireClientCertificate(connection);
        }
        return connection;
    }

    /** Whether the handshake failed because of a certificate, a key or the versions on offer, so that a retry would too. */
    public static boolean isTlsFault(@Nullable Throwable error) {
        return error != null
                && (error instanceof CertificateException
                        || error instanceof TlsFileException
                        || (error instanceof SSLException
                                && String.valueOf(error.getMessage())
                                        .matches(".*(fatal alert: (?!internal_error)|No appropriate protocol).*"))
                        || isTlsFault(error.getCause()));
    }

    private Connection connectWithFallback() throws SQLException {
        try {
            return open(tls.mode());
        } catch (SQLException e) {
            if (tls.mode() != TlsSettings.Mode.PREFER || !isTlsFault(e)) {
                throw e;
            }
            try {
                Connection plain = open(TlsSettings.Mode.DISABLE);
                LOG.warn(
                        "TLS to {} has failed, so the connection is not encrypted. sslmode=require would refuse it, and say why.",
                        server.host());
                return plain;
            } catch (SQLException withoutTls) {
                e.addSuppressed(withoutTls);
                throw e;
            }
        }
    }

    private Connection open(TlsSettings.Mode mode) throws SQLException {
        Properties properties = new Properties();
        properties.putAll(given);
        String modeName = mode.name().toLowerCase(Locale.ROOT).replace('_', '-');
        properties.setProperty("sslmode", modeName);
        if (TLS_PLUGINS.stream().noneMatch(given::containsKey)) {
            properties.setProperty("sslfactory", TlsSocketFactory.class.getName());
            properties.setProperty(TlsSocketFactory.HOST, server.host());
            properties.setProperty(
                    TlsSocketFactory.MODE,
                    tls.mode().name().toLowerCase(Locale.ROOT).replace('_', '-'));
            // The factory checks the host's name. pgjdbc would check it again, by other rules and against hostaddr.
            properties.setProperty("sslmode", tls.isRequired() ? "require" : modeName);
        }
        if (KeepaliveSocketFactory.TIMERS.keySet().stream().anyMatch(given::containsKey)) {
            properties.putIfAbsent("socketFactory", KeepaliveSocketFactory.class.getName());
        }
        if (!given.containsKey("password")) {
            Path file = given.containsKey("passfile")
                    ? Path.of(given.get("passfile"))
                    : Conninfo.home(given).resolve(".pgpass");
            PasswordFile.lookUp(file, server.host(), server.port(), database, properties.getProperty("user"))
                    .ifPresent(password -> properties.setProperty("password", password));
        }
        SocketCapture.install(properties);
        String address = given.getOrDefault(Conninfo.HOSTADDR, server.host());
        String url = "jdbc:postgresql://" + (address.contains(":") ? '[' + address + ']' : address) + ':'
                + server.port() + '/' + URLEncoder.encode(database, UTF_8);
        // Not through DriverManager, which cannot see a driver in a plugin's class loader.
        return requireNonNull(new Driver().connect(url, properties));
    }

    private static void requireClientCertificate(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery(
                        "SELECT FROM pg_catalog.pg_stat_ssl WHERE pid OPERATOR(pg_catalog.=) pg_catalog.pg_backend_pid() AND client_dn IS NOT NULL")) {
            if (!row.next()) {
                throw new SQLException(
                        "sslcertmode is require, and the server has accepted the connection without a client certificate",
                        REJECTED);
            }
        } catch (SQLException e) {
            connection.close();
            throw e;
        }
    }
}
