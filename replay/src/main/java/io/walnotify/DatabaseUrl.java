package io.walnotify;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.net.URLEncoder;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;

/** Where a database is and how to log in to it. {@link #toString()} leaves out the password and the parameters. */
public final class DatabaseUrl {
    /** One server's address. An IPv6 address has no brackets. */
    public record Host(String name, int port) {
        @Override
        public String toString() {
            return (name.contains(":") ? '[' + name + ']' : name) + ':' + port;
        }
    }

    private final List<Host> hosts;
    private final @Nullable String database;
    private final Map<String, String> properties;

    DatabaseUrl(List<Host> hosts, @Nullable String database, Map<String, String> properties) {
        this.hosts = List.copyOf(hosts);
        this.database = database;
        this.properties = Map.copyOf(properties);
    }

    /**
     * Reads {@code postgresql://…} with libpq's parameters or {@code jdbc:postgresql://…} with pgjdbc's.
     *
     * @throws WalNotifyException if it is neither
     */
    public static DatabaseUrl parse(String url) {
        return parse(url, Map.of());
    }

    /** As {@link #parse(String)}, taking what the URL leaves out from the {@code PG*} variables of an environment. */
    public static DatabaseUrl parse(String url, Map<String, String> environment) {
        return UrlParser.parse(url, environment);
    }

    public List<Host> hosts() {
        return hosts;
    }

    /** The database's name, which defaults to the user's. */
    public String database() {
        return database == null ? user() : database;
    }

    /** The role's name, which defaults to the operating system's user. */
    public String user() {
        return property("user").orElseGet(() -> System.getProperty("user.name"));
    }

    /** A connection property, by its pgjdbc name. */
    public Optional<String> property(String name) {
        return Optional.ofNullable(properties.get(name));
    }

    /** A copy with one pgjdbc connection property set, such as {@code user} or {@code password}. */
    public DatabaseUrl with(String name, String value) {
        Map<String, String> changed = new HashMap<>(properties);
        changed.put(name, value);
        return new DatabaseUrl(hosts, database, changed);
    }

    /** A copy that names just this host, whatever its role. */
    public DatabaseUrl at(Host host) {
        return new DatabaseUrl(List.of(host), database, properties).with("targetServerType", "any");
    }

    /** A copy that takes from {@code other} the database, the login and the TLS settings, where it has none of its own. */
    public DatabaseUrl withDefaultsFrom(DatabaseUrl other) {
        Map<String, String> changed = new HashMap<>(properties);
        if (changed.computeIfAbsent("user", unset -> other.user()).equals(other.user())) {
            other.property("password").ifPresent(password -> changed.putIfAbsent("password", password));
        }
        // A password that is lent must be as well protected here as there.
        other.properties.forEach((name, value) -> {
            if (name.startsWith("ssl") || name.equals("channelBinding")) {
                changed.putIfAbsent(name, value);
            }
        });
        return new DatabaseUrl(hosts, database == null ? other.database() : database, changed);
    }

    /**
     * Opens a connection. Of several hosts it takes the primary, unless the URL asks for another.
     *
     * @throws WalNotifyException with the cause and the remedy
     */
    public Connection connect() {
        Properties all = new Properties();
        all.setProperty("ApplicationName", "walnotify");
        all.setProperty("tcpKeepAlive", "true");
        all.setProperty("connectTimeout", "5");
        all.setProperty("loginTimeout", "15");
        all.setProperty("targetServerType", hosts.size() > 1 ? "primary" : "any");
        all.putAll(properties);
        all.setProperty("user", user());
        try {
            // Not through DriverManager, which cannot see a driver in a plugin's class loader.
            return requireNonNull(new Driver().connect("jdbc:" + this, all));
        } catch (SQLException e) {
            throw failure("connect to", e);
        }
    }

    /** Explains an error from this database, as "Cannot {@code action} {@code this}: cause. Remedy." */
    public WalNotifyException failure(String action, SQLException cause) {
        return SqlFailures.explain("Cannot " + action + " " + this, user(), cause);
    }

    @Override
    public String toString() {
        return hosts.stream().map(Host::toString).collect(Collectors.joining(",", "postgresql://", "/"))
                + URLEncoder.encode(database(), UTF_8).replace("+", "%20");
    }
}
