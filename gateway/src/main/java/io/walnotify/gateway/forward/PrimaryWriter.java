package io.walnotify.gateway.forward;

import io.walnotify.WalNotifyException;
import io.walnotify.hub.stock.SenderMarkers;
import io.walnotify.hub.topology.Catalog;
import io.walnotify.hub.topology.SideConnection;
import io.walnotify.hub.topology.Topology;
import io.walnotify.reader.NotifyData;
import io.walnotify.schema.ServerSettings;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One connection to the primary, which commits one client's transaction at a time. It calls only built-in functions, since
 * its login may be privileged and the database's owner can replace walnotify's.
 */
final class PrimaryWriter implements AutoCloseable {
    /** A large transaction goes in statements of about this size, so that the driver never holds a copy of it all. */
    private static final int STATEMENT_BYTES = 512 * 1024;

    private static final String NOT_IN_PREREQUISITE_STATE = "55000";

    private final Catalog catalog;
    private final boolean stockViaWal;
    private Topology.@Nullable Primary connectedTo;
    private @Nullable SideConnection connection;

    /** They last as long as the connection, since a change of wal_level takes a restart. */
    private @Nullable ServerSettings settings;

    PrimaryWriter(Catalog catalog, boolean stockViaWal) {
        this.catalog = catalog;
        this.stockViaWal = stockViaWal;
    }

    /** Empty if the primary has committed them. */
    Optional<Failure> commit(List<Outgoing> notifications) {
        boolean wasConnected = connection != null;
        SideConnection primary;
        try {
            primary = connected();
            // An unordered notification is out as soon as it is written, so for that the first round trip is only a
            // test.
            primary.query("notify on", open -> write(open, isUnordered(notifications) ? List.of() : notifications));
        } catch (WalNotifyException e) {
            String sqlState = e.getCause() instanceof SQLException cause ? cause.getSQLState() : null;
            close();
            catalog.topology().doubt();
            // A connection may have died while it was idle.
            return wasConnected && sqlState != null && Failure.isConnectionLoss(sqlState)
                    ? commit(notifications)
                    : Optional.of(Failure.notSent(String.valueOf(e.getMessage()), sqlState));
        }
        try {
            return primary.query("commit on", open -> {
                if (isUnordered(notifications)) {
                    write(open, notifications);
                }
                open.commit();
                return Optional.empty();
            });
        } catch (WalNotifyException e) {
            close();
            return Optional.of(Failure.unknown(String.valueOf(e.getMessage())));
        }
    }

    private static boolean isUnordered(List<Outgoing> notifications) {
        return notifications.get(0).kind() == Outgoing.Kind.UNORDERED;
    }

    private SideConnection connected() {
        Topology.Primary primary = catalog.topology().primary();
        if (connection == null || !primary.equals(connectedTo)) {
            close();
            connectedTo = primary;
            connection = new SideConnection(
                    catalog.reach(primary.monitor(), primary.url()).with("ApplicationName", "walnotify forwarder"));
        }
        return connection;
    }

    private boolean write(Connection open, List<Outgoing> notifications) throws SQLException {
        open.setAutoCommit(false);
        if (notifications.isEmpty()) {
            return run(open, "SELECT");
        }
        List<Outgoing> stock = new ArrayList<>();
        List<Outgoing> wal = new ArrayList<>();
        notifications.forEach(next -> (next.kind() == Outgoing.Kind.STOCK && !stockViaWal ? stock : wal).add(next));
        for (List<NotifyData> part : inParts(withSenderMarkers(stock))) {
            run(
                    open,
                    "SELECT count(pg_notify(channel, payload)) FROM unnest(?::text[], ?::text[]) AS n (channel, payload)",
                    part.stream().map(NotifyData::channel).toArray(String[]::new),
                    part.stream().map(NotifyData::payload).toArray(String[]::new));
        }
        for (List<NotifyData> part : inParts(wal)) {
            run(
                    open,
                    "SELECT count(" + emit(open, isUnordered(notifications)) + ") FROM unnest(?::bytea[]) AS data",
                    (Object) part.stream().map(NotifyData::encode).toArray(byte[][]::new));
        }
        return true;
    }

    /** The call that writes {@code data} as {@code walnotify.notify()} would. */
    private String emit(Connection open, boolean unordered) throws SQLException {
        settings = settings == null ? ServerSettings.read(open) : settings;
        if (!settings.hasLogicalWal()) {
            throw new SQLException(
                    "a notification in the WAL cannot be read at wal_level = " + settings.walLevel(),
                    NOT_IN_PREREQUISITE_STATE);
        }
        return "pg_logical_emit_message(%s, '%s', data%s)"
                .formatted(!unordered, NotifyData.PREFIX, unordered && settings.major() >= 17 ? ", true" : "");
    }

    private static List<Outgoing> withSenderMarkers(List<Outgoing> stock) {
        if (!stock.isEmpty()) {
            stock.add(0, marker(Integer.toString(stock.get(0).data().pid())));
            stock.add(marker(""));
        }
        return stock;
    }

    private static Outgoing marker(String payload) {
        return new Outgoing(
                Outgoing.Kind.STOCK, new NotifyData(0, SenderMarkers.CHANNEL, payload, null, Map.of(), true, false));
    }

    private static List<List<NotifyData>> inParts(List<Outgoing> notifications) {
        List<List<NotifyData>> parts = new ArrayList<>();
        long bytes = STATEMENT_BYTES;
        for (Outgoing next : notifications) {
            if (bytes >= STATEMENT_BYTES) {
                parts.add(new ArrayList<>());
                bytes = 0;
            }
            parts.get(parts.size() - 1).add(next.data());
            bytes += next.footprint();
        }
        return parts;
    }

    private static boolean run(Connection open, String sql, Object... parameters) throws SQLException {
        try (PreparedStatement statement = open.prepareStatement(sql)) {
            for (int i = 0; i < parameters.length; i++) {
                statement.setObject(i + 1, parameters[i]);
            }
            return statement.execute();
        }
    }

    @Override
    public void close() {
        if (connection != null) {
            connection.close();
            connection = null;
            settings = null;
        }
    }
}
