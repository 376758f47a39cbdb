package io.walnotify.gateway.simulation;

import java.time.Duration;

/** Listens in the other database, to channels of the same names. It may hear only what is sent there. */
final class Neighbour implements Connection.Handler {
    static final String PAYLOAD = "next door";

    private final SimulatedGateway gateway;
    private Connection connection;
    int heard;

    Neighbour(SimulatedGateway gateway) {
        this.gateway = gateway;
    }

    void step(Duration time) {
        if (connection != null && connection.isOpen()) {
            connection.step(time);
        } else if (gateway.cluster.primary.isUp() && gateway.cluster.server.isUp()) {
            connection = new Connection("neighbour", Permissions.ONE, SimulatedIo.NEIGHBOUR, gateway, this);
            connection.query(
                    "LISTEN a; LISTEN c",
                    error -> Checker.Guarantee.PERMITTED.check(error == null, () -> "the neighbour got " + error));
        }
    }

    void hangUp() {
        if (connection != null && connection.isOpen()) {
            connection.close();
        }
    }

    @Override
    public void notified(String channel, String payload) {
        Checker.Guarantee.PERMITTED.check(payload.equals(PAYLOAD), () -> "the neighbour heard " + payload);
        heard++;
    }

    @Override
    public void warned(String text) {}

    @Override
    public void ended(String sqlState) {
        Checker.Guarantee.SERVED_AGAIN.check(gateway.mode.faults(), () -> "the neighbour was ended with " + sqlState);
    }
}
