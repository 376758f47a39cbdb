package io.walnotify.gateway.stock;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import io.walnotify.WalNotifyException;
import io.walnotify.gateway.source.SideConnection;
import io.walnotify.reader.StartTime;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Connections to the clients' server and to its primary, which may be the same. For one thread at a time.
 *
 * <p>A primary that has been replaced can go on answering, and nobody notifies there any more. So it is not enough that a
 * connection lasts: {@link #verify} has to be called now and then.
 */
public final class ServerPair implements AutoCloseable {
    private final DatabaseUrl serverUrl;
    private final SideConnection server;
    private final ServerState serverAtStart;
    private final DatabaseUrl primaryUrl;
    private final SideConnection primary;
    private final ServerState primaryAtStart;

    private record Primary(DatabaseUrl url, SideConnection connection, ServerState state) {}

    private ServerPair(DatabaseUrl serverUrl, SideConnection server, ServerState serverAtStart, Primary primary) {
        this.serverUrl = serverUrl;
        this.server = server;
        this.serverAtStart = serverAtStart;
        this.primaryUrl = primary.url();
        this.primary = primary.connection();
        this.primaryAtStart = primary.state();
    }

    /** While the server is a standby, its primary is looked for among the hosts of {@code primaries}. */
    public static ServerPair connect(DatabaseUrl serverUrl, @Nullable DatabaseUrl primaries) {
        SideConnection server = new SideConnection(serverUrl);
        try {
            ServerState state = ServerState.read(server);
            DatabaseUrl candidates = state.standby() ? primaries : serverUrl;
            if (candidates == null) {
                throw new WalNotifyException(
                        WalNotifyException.Kind.SERVER,
                        serverUrl + " is a standby, and NOTIFY runs on its primary. Give that with --primary.");
            }
            return new ServerPair(serverUrl, server, state, findPrimary(candidates, state));
        } catch (RuntimeException e) {
            server.close();
            throw e;
        }
    }

    private static Primary findPrimary(DatabaseUrl candidates, ServerState server) {
        List<String> problems = new ArrayList<>();
        for (DatabaseUrl.Host host : candidates.hosts()) {
            DatabaseUrl url = candidates.at(host);
            SideConnection connection = new SideConnection(url);
            try {
                ServerState state = ServerState.read(connection);
                Optional<String> problem = state.whyNotPrimaryOf(server);
                if (problem.isEmpty()) {
                    return new Primary(url, connection, state);
                }
                problems.add(url + " " + problem.get());
            } catch (WalNotifyException e) {
                problems.add(e.getMessage());
            }
            connection.close();
        }
        throw new WalNotifyException(
                WalNotifyException.Kind.UNAVAILABLE, "No primary was found. " + String.join(" ", problems));
    }

    /** Throws unless both are still the servers that they were, in the same roles. */
    public void verify() {
        ServerState now = ServerState.read(server);
        requireSameServer(now.standby(), now.identity().startTime());
        ServerState primaryNow = ServerState.read(primary);
        String problem = primaryNow.identity().equals(primaryAtStart.identity())
                ? primaryNow.whyNotPrimaryOf(now).orElse(null)
                : "was restarted, or stands for another server now.";
        if (problem != null) {
            throw new WalNotifyException(WalNotifyException.Kind.UNAVAILABLE, primaryUrl + " " + problem);
        }
    }

    /** How far the clients' server has replayed. It must be a standby. */
    Lsn replayed() {
        String sql = "SELECT pg_is_in_recovery(), " + StartTime.SQL + ", pg_last_wal_replay_lsn()";
        return server.row("check the replay of", sql, row -> {
            requireSameServer(row.getBoolean(1), StartTime.parse(row.getString(2)));
            return Lsn.parse(row.getString(3));
        });
    }

    private void requireSameServer(boolean standby, Instant startTime) {
        if (!startTime.equals(serverAtStart.identity().startTime())) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.UNAVAILABLE,
                    serverUrl + " was restarted, or stands for another server now.");
        }
        if (standby != serverAtStart.standby()) {
            throw new WalNotifyException(WalNotifyException.Kind.UNAVAILABLE, serverUrl + " was promoted.");
        }
    }

    public boolean isFor(DatabaseUrl clientsServer) {
        return serverUrl.equals(clientsServer);
    }

    /** The URL of just the primary. */
    public DatabaseUrl primaryUrl() {
        return primaryUrl;
    }

    SideConnection primary() {
        return primary;
    }

    ServerState serverAtStart() {
        return serverAtStart;
    }

    int timeline() {
        return primaryAtStart.timeline();
    }

    @Override
    public void close() {
        server.close();
        primary.close();
    }
}
