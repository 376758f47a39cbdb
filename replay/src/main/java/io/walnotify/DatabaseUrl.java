package io.walnotify;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.walnotify.conninfo.Conninfo;
import io.walnotify.conninfo.ConninfoException;
import io.walnotify.transport.DriverConnector;
import io.walnotify.transport.TlsSettings;
import java.net.URLEncoder;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Where a database is and how to log in to it. {@link #toString()} leaves out the password and the parameters. */
public final class DatabaseUrl {
    /** One server's address. An IPv6 address has no brackets. */
    public record Host(String name, int port) {
        @Override
        public String toString() {
            return (name.contains(":") ? '[' + name + ']' : name) + ':' + port;
        }
    }

    /** The properties that say which server is the right one, and hold no secret. */
    private static final Pattern VERIFICATION =
            Pattern.compile("ssl(?!password|factoryarg).*|channelBinding|requireAuth|hostaddr");

    private static final Set<String> PGJDBC_ONLY =
            Set.of("ssl", "sslfactory", "sslhostnameverifier", "sslResponseTimeout");

    private final List<Host> hosts;
    private final @Nullable String database;
    private final Map<String, String> properties;

    private DatabaseUrl(List<Host> hosts, @Nullable String database, Map<String, String> properties) {
        this.hosts = List.copyOf(hosts);
        this.database = database;
        this.properties = Map.copyOf(properties);
    }

    /**
     * Reads a connection string as libpq does, be it {@code postgresql://…} or {@code host=… dbname=…}, or reads
     * {@code jdbc:postgresql://…} with pgjdbc's parameters as well.
     *
     * @throws WalNotifyException if it is malformed, or asks for something that walnotify cannot do
     */
    public static DatabaseUrl parse(String url) {
        return parse(url, Map.of());
    }

    /** As {@link #parse(String)}, taking what the URL leaves out from the {@code PG*} variables of an environment. */
    public static DatabaseUrl parse(String url, Map<String, String> environment) {
        try {
            Conninfo conninfo = Conninfo.read(url, environment);
            DatabaseUrl parsed = new DatabaseUrl(
                    conninfo.servers().stream()
                            .map(server -> new Host(server.host(), server.port()))
                            .toList(),
                    conninfo.database(),
                    conninfo.properties());
            new TlsSettings(parsed.properties);
            return parsed;
        } catch (ConninfoException e) {
            throw refusal(e);
        }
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

    /** All connection properties, the password among them. Those that pgjdbc lacks have libpq's names. */
    public Map<String, String> properties() {
        return properties;
    }

    /** A copy with one pgjdbc connection property set, such as {@code user} or {@code password}. */
    public DatabaseUrl with(String name, String value) {
        Map<String, String> changed = new HashMap<>(properties);
        changed.put(name, value);
        return new DatabaseUrl(hosts, database, changed);
    }

    /** A copy for another database of the same servers. */
    public DatabaseUrl withDatabase(String name) {
        return new DatabaseUrl(hosts, name, properties);
    }

    /** A copy that names just this host, whatever its role. */
    public DatabaseUrl at(Host host) {
        return only(host, hosts.indexOf(host)).with("targetServerType", "any");
    }

    /** A copy that takes from {@code other} the database, the login and the TLS settings, where it has none of its own. */
    public DatabaseUrl withDefaultsFrom(DatabaseUrl other) {
        Map<String, String> changed = new HashMap<>(properties);
        if (changed.computeIfAbsent("user", unset -> other.user()).equals(other.user())) {
            other.property("password").ifPresent(password -> changed.putIfAbsent("password", password));
        }
        // A password that is lent must be as well protected here as there.
        other.properties.forEach((name, value) -> {
            if (name.matches("ssl.*|channelBinding|requireAuth|passfile")) {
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
        String wanted = property("targetServerType").orElse(hosts.size() > 1 ? "primary" : "any");
        List<String> rounds = hosts.size() > 1 && wanted.startsWith("prefer")
                ? List.of(wanted.substring("prefer".length()).toLowerCase(Locale.ROOT), "any")
                : List.of(wanted);
        SQLException last = null;
        for (String role : rounds) {
            for (int i = 0; i < hosts.size(); i++) {
                try {
                    return only(hosts.get(i), i).with("targetServerType", role).connectToHost();
                } catch (SQLException e) {
                    last = e;
                }
            }
        }
        throw failure("connect to", requireNonNull(last));
    }

    private Connection connectToHost() throws SQLException {
        Map<String, String> all = new HashMap<>(Map.of(
                "ApplicationName", "walnotify", "tcpKeepAlive", "true", "connectTimeout", "5", "loginTimeout", "15"));
        all.putAll(properties);
        all.put("user", user());
        try {
            return new DriverConnector(
                            new Conninfo.Server(
                                    hosts.get(0).name(), hosts.get(0).port()),
                            database(),
                            all)
                    .connect();
        } catch (ConninfoException e) {
            throw refusal(e);
        }
    }

    /** A copy with one host, and with the {@code hostaddr} at this index, if there is one. */
    private DatabaseUrl only(Host host, int index) {
        Map<String, String> changed = new HashMap<>(properties);
        changed.computeIfPresent(Conninfo.HOSTADDR, (name, list) -> {
            String[] addresses = list.split(",", -1);
            return index < 0 || index >= addresses.length || addresses[index].isEmpty() ? null : addresses[index];
        });
        return new DatabaseUrl(List.of(host), database, changed);
    }

    /** It has no cause, whose stack trace would add nothing. */
    private static WalNotifyException refusal(ConninfoException problem) {
        return new WalNotifyException(
                WalNotifyException.Kind.URL, Printable.escape(String.valueOf(problem.getMessage())));
    }

    /** As {@link #toString()}, with the parameters that verify the server. It has no login, and no quote for a shell to read. */
    public String withoutLogin() {
        String query = new TreeMap<>(properties)
                .entrySet().stream()
                        .filter(property ->
                                VERIFICATION.matcher(property.getKey()).matches())
                        .map(property -> encode(Conninfo.libpqName(property.getKey())) + "="
                                + encode(property.getValue()).replace("%2F", "/"))
                        .collect(Collectors.joining("&"));
        return (Collections.disjoint(properties.keySet(), PGJDBC_ONLY) ? "" : "jdbc:")
                + this
                + (query.isEmpty() ? "" : "?" + query);
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }

    /** Explains an error from this database, as "Cannot {@code action} {@code this}: cause. Remedy." */
    public WalNotifyException failure(String action, SQLException cause) {
        return SqlFailures.explain("Cannot " + action + " " + this, user(), cause);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof DatabaseUrl url
                && hosts.equals(url.hosts)
                && Objects.equals(database, url.database)
                && properties.equals(url.properties);
    }

    @Override
    public int hashCode() {
        return Objects.hash(hosts, database, properties);
    }

    @Override
    public String toString() {
        return hosts.stream().map(Host::toString).collect(Collectors.joining(",", "postgresql://", "/"))
                + encode(database());
    }
}
