package io.walnotify.gateway.listenonly;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.channel.Channel;
import io.walnotify.WalNotifyException;
import io.walnotify.gateway.auth.AuthenticationRelay;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.topology.ServerMonitor;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Disconnects the clients of a role that may no longer log in, since no server connection is left that could be ended.
 * One query serves all clients.
 */
final class RoleMonitor {
    static final Duration INTERVAL = Duration.ofSeconds(3);

    private static final Logger LOG = LoggerFactory.getLogger(RoleMonitor.class);

    /** With the time that one failed attempt can take, this stays under a minute. */
    private static final Duration LONGEST_UNCHECKED = Duration.ofSeconds(30);

    private static final String MAY_LOG_IN = """
            SELECT given, r.oid, r.rolvaliduntil <= now(), base FROM unnest(?::bytea[], ?::bytea[]) AS logins (given, base)
            JOIN pg_database AS d ON d.datname = convert_from(base, getdatabaseencoding())::name
            JOIN pg_roles AS r ON r.rolname = convert_from(given, getdatabaseencoding())::name
            WHERE r.rolcanlogin AND has_database_privilege(r.oid, d.oid, 'CONNECT')""";

    /** The role has a character for each byte. */
    record Login(String role, String database, AuthenticationRelay.Proof proof) {
        List<String> key() {
            return List.of(role, database);
        }
    }

    private record Role(long oid, boolean passwordExpired) {}

    private final ServerMonitor server;
    private final BooleanSupplier feedAwaitsServer;
    private final Map<Channel, Login> clients = new ConcurrentHashMap<>();
    private Map<Channel, Long> lastOids = Map.of();
    private final Clocks clocks;
    private long lastChecked;

    RoleMonitor(ServerMonitor server, BooleanSupplier feedAwaitsServer, Clocks clocks) {
        this.clocks = clocks;
        lastChecked = clocks.nanoTime();
        this.feedAwaitsServer = feedAwaitsServer;
        this.server = server;
    }

    /** Takes a client that the server has authenticated, until it leaves. Any thread may call it. */
    void watch(Login login, Channel client) {
        clients.put(client, login);
        client.closeFuture().addListener(closed -> clients.remove(client));
    }

    /** For one thread. */
    void check() {
        Map<Channel, Login> present = Map.copyOf(clients);
        try {
            Map<List<String>, Role> roles = present.isEmpty()
                    ? Map.of()
                    : server.query("read the roles of", connection -> rolesOf(present.values(), connection));
            Map<Channel, Long> confirmed = new HashMap<>();
            present.forEach((client, login) -> {
                Role role = roles.get(login.key());
                // Another oid is another role of the same name.
                if (role != null
                        && role.oid() == lastOids.getOrDefault(client, role.oid())
                        && !(role.passwordExpired() && login.proof() == AuthenticationRelay.Proof.PASSWORD)) {
                    confirmed.put(client, role.oid());
                } else {
                    disconnect(client, "this session's role was dropped, or may no longer log in to this database");
                }
            });
            lastOids = confirmed;
            lastChecked = clocks.nanoTime();
        } catch (WalNotifyException e) {
            LOG.warn("The listeners' roles cannot be checked. {}", e.getMessage());
            if (feedAwaitsServer.getAsBoolean()) {
                // Nobody hears anything meanwhile, so the time need not count.
                lastChecked = clocks.nanoTime();
            } else if (clocks.hasPassed(LONGEST_UNCHECKED, lastChecked)) {
                present.keySet()
                        .forEach(client -> disconnect(
                                client, "cannot check that this role may still log in; the gateway's log says why"));
            }
        }
    }

    /** Of the roles that may log in. */
    private static Map<List<String>, Role> rolesOf(Collection<Login> logins, Connection connection)
            throws SQLException {
        try (PreparedStatement query = connection.prepareStatement(MAY_LOG_IN)) {
            List<List<String>> keys = logins.stream().map(Login::key).distinct().toList();
            query.setObject(
                    1, keys.stream().map(key -> key.get(0).getBytes(ISO_8859_1)).toArray(byte[][]::new));
            query.setObject(
                    2, keys.stream().map(key -> key.get(1).getBytes(UTF_8)).toArray(byte[][]::new));
            Map<List<String>, Role> roles = new HashMap<>();
            try (ResultSet rows = query.executeQuery()) {
                while (rows.next()) {
                    roles.put(
                            List.of(new String(rows.getBytes(1), ISO_8859_1), new String(rows.getBytes(4), UTF_8)),
                            new Role(rows.getLong(2), rows.getBoolean(3)));
                }
            }
            return roles;
        }
    }

    private static void disconnect(Channel client, String why) {
        client.pipeline().fireUserEventTriggered(new Refusal(Cause.LOGIN_REVOKED, why));
    }
}
