package io.walnotify.gateway.proxy;

import io.walnotify.gateway.forward.Failure;
import io.walnotify.gateway.forward.Forwarder;
import io.walnotify.gateway.forward.Outgoing;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.hub.fanout.Subscription;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * Has the primary commit a session's notifications, and says when the client may be answered. A stock session is sent its
 * own notifications before that answer. So if the session listens to one of them, the answer waits a while for that too.
 */
public final class ForwardedCommit {
    private static final Duration LONGEST_FOR_OWN = Duration.ofSeconds(1);

    private final ConnectionPair connection;
    private final Listening listening;
    private final Forwarder forwarder;
    private boolean underWay;

    public ForwardedCommit(ConnectionPair connection, Listening listening, Forwarder forwarder) {
        this.connection = connection;
        this.listening = listening;
        this.forwarder = forwarder;
    }

    public boolean isUnderWay() {
        return underWay;
    }

    /** Commits the transaction's notifications. After a failure, the transaction counts as failed. */
    public void commit(Consumer<Optional<Failure>> then) {
        send(listening.transaction().takeNotifications(), failure -> {
            failure.ifPresent(cause -> listening.transaction().failed());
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
        Subscription subscription = listening.subscription();
        CompletableFuture<?> own = notifications.stream()
                .filter(sent -> sent.kind() == Outgoing.Kind.STOCK
                        || (sent.kind() == Outgoing.Kind.WAL
                                && listening.hub().hear().wal()))
                .map(Outgoing::data)
                .filter(sent -> subscription.subscribesTo(sent.listenChannel()))
                // A repeat is folded into the first of its kind, so that is not the last to arrive.
                .distinct()
                .reduce((earlier, later) -> later)
                .<CompletableFuture<?>>map(subscription::arrivalOf)
                .orElse(CompletableFuture.completedFuture(null));
        forwarder
                .commit(notifications)
                .whenCompleteAsync(
                        (failure, error) -> {
                            if (error != null || failure.isPresent()) {
                                own.cancel(false);
                            }
                            connection.run(() -> {
                                if (error != null) {
                                    throw new IllegalStateException("Forwarding has failed", error);
                                }
                                connection.later().when(own, LONGEST_FOR_OWN, () -> {
                                    own.cancel(false);
                                    underWay = false;
                                    then.accept(failure);
                                });
                            });
                        },
                        connection.client().eventLoop());
    }
}
