package io.walnotify.it.faults;

import io.walnotify.it.faults.ListenerSession.Ending;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.RunningGateway;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.postgresql.PGNotification;

/**
 * Listens through a gateway, and again whenever it is disconnected. It sends nothing while it listens and never gives
 * up on a connection, so a gateway that falls silent holds up the run.
 */
final class Listener implements AutoCloseable {
    private record Connection(int serverPort, VectorClock visible, List<Note> notes) {}

    private final String name;
    private final RunningGateway gateway;
    private final List<String> channels;
    private final List<Connection> connections = new ArrayList<>();
    private final List<String> endings = new CopyOnWriteArrayList<>();
    private final String bulkChannel;
    private final String prefix;
    private final Loop loop;
    private volatile boolean stopped;
    private Client client;
    private volatile int latest;

    /**
     * It also listens to {@code bulkChannel}, whose notifications only take up room and are not checked.
     *
     * @param prefix what it puts before each channel's name
     */
    Listener(String name, RunningGateway gateway, String prefix, List<String> channels, String bulkChannel) {
        this.prefix = prefix;
        this.bulkChannel = bulkChannel;
        this.name = name;
        this.gateway = gateway;
        this.channels = channels;
        this.loop = new Loop(Duration.ofMillis(100), this::step);
    }

    /** The highest transaction id heard. */
    int latest() {
        loop.check();
        return latest;
    }

    /** While it is stopped it reads nothing, and stays connected. */
    void setStopped(boolean isStopped) {
        stopped = isStopped;
    }

    /** The SQLSTATE with which each connection that had listened was ended. */
    List<String> endings() {
        return endings;
    }

    /** Stops, and gives what each connection heard. */
    List<ListenerSession> finish(Set<Integer> failedOverPorts) {
        loop.close();
        List<ListenerSession> sessions = new ArrayList<>();
        for (Connection connection : connections) {
            Ending ending =
                    failedOverPorts.contains(connection.serverPort()) ? Ending.FAILED_OVER : Ending.DISCONNECTED;
            boolean open = client != null && sessions.size() == connections.size() - 1;
            sessions.add(new ListenerSession(
                    name + ", connection " + (sessions.size() + 1),
                    channels,
                    connection.visible(),
                    connection.notes(),
                    open ? Ending.OPEN : ending));
        }
        return sessions;
    }

    private void step() {
        boolean listening = client != null;
        try {
            if (!listening) {
                listen();
                return;
            }
            for (PGNotification heard : stopped ? List.<PGNotification>of() : client.heard()) {
                if (heard.getName().equals(bulkChannel)) {
                    continue;
                }
                Note note = Note.parse(heard.getName().substring(prefix.length()), heard.getParameter());
                connections.get(connections.size() - 1).notes().add(note);
                latest = Math.max(latest, note.transaction());
            }
        } catch (SQLException | Client.Refused disconnected) {
            if (listening && disconnected instanceof Client.Refused refusal) {
                endings.add(refusal.state());
            }
            disconnect();
        }
    }

    private void listen() throws SQLException {
        client = gateway.connect("socketTimeout=10");
        client.execute(Stream.concat(channels.stream().map(prefix::concat), Stream.of(bulkChannel))
                .map(channel -> "LISTEN " + channel)
                .collect(Collectors.joining(";")));
        try (Statement statement = client.connection().createStatement();
                ResultSet row = statement.executeQuery("SELECT inet_server_port(), " + Ledger.VISIBLE_COMMITS)) {
            row.next();
            connections.add(new Connection(row.getInt(1), VectorClock.of(row.getArray(2)), new ArrayList<>()));
        }
    }

    private void disconnect() {
        if (client != null) {
            client.close();
            client = null;
        }
    }

    @Override
    public void close() {
        loop.close();
        disconnect();
    }
}
