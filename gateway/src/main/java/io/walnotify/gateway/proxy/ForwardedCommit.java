package io.walnotify.gateway.proxy;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.gateway.fanout.Listener;
import io.walnotify.gateway.forward.Failure;
import io.walnotify.gateway.forward.NotifyForwarder;
import io.walnotify.gateway.forward.Outgoing;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.reader.NotifyData;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Has the primary commit a session's notifications, and says when the client may be answered. A stock session is sent its
 * own notifications before that answer. So if the session listens to one of them, the answer waits a while for that too.
 */
public final class ForwardedCommit {
    private static final Duration LONGEST_FOR_OWN = Duration.ofSeconds(1);
    private static final Duration POLL_INTERVAL = Duration.ofMillis(1);

    private final ConnectionPair connection;
    private final Subscriptions subscriptions;
    private final NotifyForwarder forwarder;
    private boolean underWay;

    public ForwardedCommit(ConnectionPair connection, Subscriptions subscriptions, NotifyForwarder forwarder) {
        this.connection = connection;
        this.subscriptions = subscriptions;
        this.forwarder = forwarder;
    }

    public boolean isUnderWay() {
        return underWay;
    }

    /** Commits the transaction's notifications. After a failure, the transaction counts as failed. */
    public void commit(Consumer<Optional<Failure>> then) {
        send(subscriptions.transaction().takeNotifications(), failure -> {
            failure.ifPresent(cause -> subscriptions.transaction().failed());
            then.accept(failure);
        });
    }

    /** No error can be put into the midst of a statement's answer, so a failure ends the connection. */
    void sendAtOnce(Outgoing unordered) {
        send(
                List.of(unordered),
                failure -> failure.ifPresent(cause -> {
                    throw cause.toRefusal();
                }));
    }

    private void send(List<Outgoing> notifications, Consumer<Optional<Failure>> then) {
        underWay = true;
        Listener listener = subscriptions.listener();
        long before = listener.logEnd();
        Optional<NotifyData> own = notifications.stream()
                .filter(sent -> sent.kind() != Outgoing.Kind.UNORDERED && forwarder.isHeardHere(sent))
                .map(Outgoing::data)
                .filter(sent -> listener.subscribesTo(sent.channel()))
                .reduce((earlier, later) -> later);
        forwarder
                .commit(notifications)
                .whenCompleteAsync(
                        (failure, error) -> connection.run(() -> {
                            if (error != null) {
                                throw new IllegalStateException("Forwarding has failed", error);
                            }
                            Runnable finish = () -> {
                                underWay = false;
                                then.accept(failure);
                            };
                            own.filter(sent -> failure.isEmpty())
                                    .ifPresentOrElse(sent -> awaitOwn(sent, before, System.nanoTime(), finish), finish);
                        }),
                        connection.client().eventLoop());
    }

    private void awaitOwn(NotifyData sent, long after, long since, Runnable finish) {
        Listener listener = subscriptions.listener();
        long searched = listener.logEnd();
        byte[] message = Backend.notification(
                sent.pid(), sent.channel().getBytes(UTF_8), sent.payload().getBytes(UTF_8));
        if (listener.hasArrived(sent.channel(), message, after)
                || System.nanoTime() - since > LONGEST_FOR_OWN.toNanos()) {
            finish.run();
        } else {
            connection.schedule(POLL_INTERVAL, () -> awaitOwn(sent, searched, since, finish));
        }
    }
}
