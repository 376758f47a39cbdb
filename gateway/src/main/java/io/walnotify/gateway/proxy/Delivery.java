package io.walnotify.gateway.proxy;

import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.NotificationFormat;
import io.walnotify.hub.GapMarker;
import io.walnotify.hub.Item;
import io.walnotify.hub.Publication;
import io.walnotify.hub.channels.ChannelPattern;
import io.walnotify.hub.fanout.Subscription;
import io.walnotify.hub.history.Place;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Writes a listener's notifications to its client, and its position if it has asked for that. */
final class Delivery {
    /** After this much, a fast reader that is far behind waits until the event loop has served the others. */
    private static final int MOST_AT_ONCE = 1 << 20;

    /** What is read from the history in one turn: so many bytes, or so many segments. */
    private static final int BYTES_IN_A_TURN = 32 * 1024;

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
    private final Subscription subscription;
    private final Duration positionInterval;
    private final Consumer<String> warn;
    private Turn turn = Turn.NONE;
    private boolean positionDue = true;

    /** {@code history} is how long the gateway keeps notifications, of which a position's age is a small part. */
    Delivery(ConnectionPair connection, Subscription subscription, Duration history) {
        this.connection = connection;
        this.subscription = subscription;
        warn = text -> connection.toClient(
                Backend.warning(text, connection.parameters().encoding()));
        this.positionInterval = history.dividedBy(4).compareTo(LONGEST_BETWEEN_POSITIONS) < 0
                ? history.dividedBy(4)
                : LONGEST_BETWEEN_POSITIONS;
    }

    /** A client that is busy now, as one that pipelines always is, keeps its turn until its next ReadyForQuery. */
    private void grantTurn() {
        turn = Turn.NOW;
    }

    /** Writes until the socket is full. The rest follows when it has room again. */
    void deliver(NotificationFormat format) {
        if (subscription.isResuming() && turn == Turn.NOW) {
            write(BYTES_IN_A_TURN, READS_IN_A_TURN, format);
        }
        turn = turn == Turn.NOW ? Turn.NONE : turn;
        if (subscription.awaitsArchive()) {
            turn = turn == Turn.QUEUED ? turn : Turn.AFTER_ARCHIVE;
        } else if (subscription.isResuming()) {
            if (turn != Turn.QUEUED && connection.isClientWritable()) {
                connection.later().inTurn(this::grantTurn, turn == Turn.AFTER_ARCHIVE);
                turn = Turn.QUEUED;
            }
        } else if (write(MOST_AT_ONCE, Integer.MAX_VALUE, format)
                && subscription.hasUnread()
                && connection.isClientWritable()) {
            connection.later().wake();
        }
        if (positionDue && subscription.reportsPositions() && connection.isClientWritable()) {
            reportPosition(format);
        }
    }

    /** False if the listener had nothing more that could be delivered. */
    private boolean write(int bytes, int reads, NotificationFormat format) {
        Output output = new Output(format);
        for (int read = 0;
                output.written < bytes && read < reads && subscription.hasUnread() && connection.isClientWritable();
                read++) {
            if (!subscription.deliver(connection.writeSize(), output)) {
                return false;
            }
            if (!connection.isClientWritable()) {
                connection.flushClient();
            }
        }
        return true;
    }

    /** A gap is told before what follows it. */
    void sendWarnings() {
        subscription.takeWarnings(warn);
    }

    /** One that has yet to catch up is told when it has. */
    private void reportPosition(NotificationFormat format) {
        if (subscription.hasUnread()) {
            return;
        }
        Optional<Publication> position = subscription.positionReport();
        position.ifPresent(report -> connection.toClient(format.encode(report)));

        positionDue = false;
        connection
                .later()
                .after(
                        position.isPresent() ? positionInterval : positionInterval.dividedBy(10),
                        () -> positionDue = true);
    }

    private final class Output implements Subscription.Output {
        private final NotificationFormat asked;
        private int written;

        Output(NotificationFormat asked) {
            this.asked = asked;
        }

        @Override
        public void write(Item item, String name, Subscription.Sharing sharing, @Nullable Place after) {
            sendWarnings();
            NotificationFormat format = (item instanceof Publication matched && ChannelPattern.isKey(name)
                            ? asked.matchedBy(ChannelPattern.written(name), matched)
                            : asked)
                    .leadingTo(after);
            if (!(item instanceof Publication sent)) {
                connection.toClient(Backend.warning(
                        "an unverified gap marker says that " + ((GapMarker) item).text(), format.encoding()));
            } else if (sharing != Subscription.Sharing.NONE
                    && sent.payload().length > ConnectionPair.LONG_MESSAGE
                    && format.isVerbatim()) {
                connection.toClient(NotificationFormat.head(sent));
                connection.toClientShared(sent.payload());
                connection.toClient(new byte[1]);
            } else {
                // The id of one from the WAL says which stock notification each listener has had last.
                boolean isSame = format.after() == null || sent.origin() == Publication.Origin.STOCK;
                connection.toClient(
                        sharing == Subscription.Sharing.WITH_OTHERS && isSame
                                ? sent.encodedAs(format, NotificationFormat::encode)
                                : format.encode(sent));
            }
            written += item.length();
        }
    }
}
