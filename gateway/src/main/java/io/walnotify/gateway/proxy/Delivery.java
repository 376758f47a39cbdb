package io.walnotify.gateway.proxy;

import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.gateway.fanout.Listener;
import io.walnotify.gateway.history.Since;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.protocol.Content;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;

/** Writes a listener's notifications to its client, and its position if it has asked for that. */
final class Delivery {
    /** After this much, a fast reader that is far behind waits until the event loop has served the others. */
    private static final int MOST_AT_ONCE = 1 << 20;

    /** What is read from the history in one turn: so many bytes, or so many segments. */
    private static final int BYTES_IN_A_TURN = 64 * 1024;

    private static final int READS_IN_A_TURN = 32;
    private static final Duration LONGEST_BETWEEN_POSITIONS = Duration.ofSeconds(5);

    private enum Turn {
        NONE,
        /** The archive is being read for it. It goes first then, before the segment is pushed out of the cache. */
        AFTER_ARCHIVE,
        QUEUED,
        NOW
    }

    private final ConnectionPair connection;
    private final Listener listener;
    private final Duration positionInterval;
    private Turn turn = Turn.NONE;
    private boolean positionDue = true;

    /** {@code history} is how long the gateway keeps notifications, of which a position's age is a small part. */
    Delivery(ConnectionPair connection, Listener listener, Duration history) {
        this.connection = connection;
        this.listener = listener;
        this.positionInterval = history.dividedBy(4).compareTo(LONGEST_BETWEEN_POSITIONS) < 0
                ? history.dividedBy(4)
                : LONGEST_BETWEEN_POSITIONS;
    }

    /** A client that is busy now, as one that pipelines always is, keeps its turn until its next ReadyForQuery. */
    private void grantTurn() {
        turn = Turn.NOW;
    }

    /** Writes until the socket is full. The rest follows when it has room again. */
    void deliver(Listener.Format format, Listener.HeardDirectly heardDirectly) {
        if (listener.isResuming() && turn == Turn.NOW) {
            write(BYTES_IN_A_TURN, READS_IN_A_TURN, format, heardDirectly);
        }
        turn = turn == Turn.NOW ? Turn.NONE : turn;
        if (listener.awaitsArchive()) {
            turn = turn == Turn.QUEUED ? turn : Turn.AFTER_ARCHIVE;
        } else if (listener.isResuming()) {
            if (turn != Turn.QUEUED && connection.isClientWritable()) {
                connection.runInTurn(this::grantTurn, turn == Turn.AFTER_ARCHIVE);
                turn = Turn.QUEUED;
            }
        } else if (write(MOST_AT_ONCE, Integer.MAX_VALUE, format, heardDirectly)
                && listener.hasUnread()
                && connection.isClientWritable()) {
            connection.wakeLater();
        }
        if (positionDue && listener.reportsPositions() && connection.isClientWritable()) {
            reportPosition(format);
        }
    }

    /** False if the listener had nothing more that could be delivered. */
    private boolean write(int bytes, int reads, Listener.Format format, Listener.HeardDirectly heardDirectly) {
        Output output = new Output();
        for (int read = 0;
                output.written < bytes && read < reads && listener.hasUnread() && connection.isClientWritable();
                read++) {
            if (!listener.deliver(connection.writeSize(), format, heardDirectly, output)) {
                return false;
            }
            if (!connection.isClientWritable()) {
                connection.flushClient();
            }
        }
        return true;
    }

    /** One that has yet to catch up is told when it has. */
    private void reportPosition(Listener.Format format) {
        if (listener.hasUnread()) {
            return;
        }
        Optional<Position> position = listener.position();
        position.ifPresent(reached -> {
            Instant now = Instant.now();
            String id = new Since.Reported(reached, now).id();
            Content report = Content.Encoded.of(new Notification(
                    id, Listener.POSITION_CHANNEL, id, null, Map.of(), 0, 0, now, false, false, reached));
            connection.toClient((format.envelopes() ? report.enveloped() : report).messageIn(format.encoding()));
        });
        positionDue = false;
        connection.schedule(
                position.isPresent() ? positionInterval : positionInterval.dividedBy(10), () -> positionDue = true);
    }

    private final class Output implements Listener.Output {
        private int written;

        @Override
        public void write(byte[] message, boolean shared) {
            written += message.length;
            if (shared && message.length > ConnectionPair.LONG_MESSAGE) {
                connection.toClientShared(message);
            } else {
                connection.toClient(message);
            }
        }
    }
}
