package io.walnotify.it.faults;

import io.walnotify.it.faults.Hearing.Ending;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.GatewayProcess;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.postgresql.PGNotification;

/**
 * Listens through a gateway, and again whenever it is disconnected. It sends nothing while it listens and never gives
 * up on a connection, so a gateway that falls silent holds up the run.
 */
final class Listener implements AutoCloseable {
    private record Stay(int serverPort, Frontier visible, List<Note> notes) {}

    private final String name;
    private final GatewayProcess gateway;
    private final List<String> channels;
    private final List<Stay> stays = new ArrayList<>();
    private final Loop loop;
    private Client client;
    private volatile int latest;

    Listener(String name, GatewayProcess gateway, List<String> channels) {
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

    /** Stops, and gives what each connection heard. */
    List<Hearing> finish(Set<Integer> deposedPorts) {
        loop.close();
        List<Hearing> hearings = new ArrayList<>();
        for (Stay stay : stays) {
            Ending ending = deposedPorts.contains(stay.serverPort()) ? Ending.DEPOSED : Ending.DISCONNECTED;
            boolean open = client != null && hearings.size() == stays.size() - 1;
            hearings.add(new Hearing(
                    name + ", connection " + (hearings.size() + 1),
                    channels,
                    stay.visible(),
                    stay.notes(),
                    open ? Ending.OPEN : ending));
        }
        return hearings;
    }

    private void step() {
        try {
            if (client == null) {
                listen();
            }
            for (PGNotification heard : client.heard()) {
                Note note = Note.parse(heard.getName(), heard.getParameter());
                stays.get(stays.size() - 1).notes().add(note);
                latest = Math.max(latest, note.transaction());
            }
        } catch (SQLException | Client.Refused disconnected) {
            disconnect();
        }
    }

    private void listen() throws SQLException {
        client = gateway.connect("socketTimeout=10");
        client.execute(channels.stream().map(channel -> "LISTEN " + channel).collect(Collectors.joining(";")));
        try (Statement statement = client.connection().createStatement();
                ResultSet row = statement.executeQuery("SELECT inet_server_port(), " + Ledger.FRONTIER)) {
            row.next();
            stays.add(new Stay(row.getInt(1), Frontier.of(row.getArray(2)), new ArrayList<>()));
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
