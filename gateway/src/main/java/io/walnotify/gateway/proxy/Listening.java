package io.walnotify.gateway.proxy;

import io.walnotify.gateway.net.Cancellations;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.NotificationFormat;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.ListenSettings;
import io.walnotify.hub.Denial;
import io.walnotify.hub.channels.ChannelPattern;
import io.walnotify.hub.fanout.ChannelDelta;
import io.walnotify.hub.fanout.Hearing;
import io.walnotify.hub.fanout.Hub;
import io.walnotify.hub.fanout.Listener;
import io.walnotify.hub.fanout.NamedSubscription;
import io.walnotify.hub.fanout.Subscription;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Joins a session to its {@link Subscription}, with or without a server connection: it commits its LISTENs, and writes its notifications. */
public final class Listening {

    private final ConnectionPair connection;
    private final Hub hub;
    private final Subscription subscription;
    private final Transaction transaction;
    private final Delivery delivery;
    private Subscription.Mark answering = new Subscription.Mark(0, 0);

    private final RequestGate gate;
    private boolean backendListens;

    private Runnable onClose = () -> {};
    private @Nullable ReceiptWatch receipts;
    private boolean usesPatterns;
    private boolean warned;

    /** Whether the session has, or may come to have, other settings than the default. */
    private boolean usesSettings;

    Listening(ConnectionPair connection, Hub hub, String role, ListenSettings settings, Cancellations cancellations) {

        this.connection = connection;
        this.hub = hub;
        transaction = new Transaction(settings, this::commit);
        usesSettings = !settings.equals(ListenSettings.DEFAULT);
        gate = new RequestGate(connection, this, cancellations);
        subscription = hub.subscribe(new Listener(
                role, connection.client().eventLoop(), connection::wake, denial -> connection.end(Refusal.of(denial))));
        delivery = new Delivery(connection, subscription, hub.historyLength().orElse(Duration.ZERO));
    }

    public Subscription subscription() {
        return subscription;
    }

    public Transaction transaction() {
        return transaction;
    }

    public RequestGate gate() {
        return gate;
    }

    /** The action is run when the session has ended. */
    public void onClose(Runnable action) {
        onClose = action;
    }

    public void close() {
        gate.stopWaiting();
        if (receipts != null) {
            receipts.sessionEnded();
        }
        subscription.close();
        onClose.run();
    }

    /** Call it after each admission, which may have claimed a subscription's name. */
    void watchClaim() {
        NamedSubscription named = subscription.named();
        if (named != null && (receipts == null || !receipts.isFor(named))) {
            receipts = new ReceiptWatch(connection, named, hub);
        }
    }

    void answerSent() {
        if (receipts != null) {
            receipts.answerSent();
        }
    }

    /** Notes a client's message that has come while all its requests were answered. */
    public void requestArrived() {
        if (receipts != null) {
            receipts.requestArrived();
        }
    }

    Hub hub() {
        return hub;
    }

    /** Its channels and patterns, as the client wrote them. */
    public Set<String> names() {
        return namesOf(subscription.channels());
    }

    static Set<String> namesOf(Set<String> keys) {
        return keys.stream().map(ChannelPattern::written).collect(Collectors.toCollection(LinkedHashSet::new));
    }

    /** Whether it listens to a channel or a pattern that is written so. */
    boolean has(String written) {
        return subscription.channels().contains(written)
                || subscription.channels().contains(ChannelPattern.key(written));
    }

    public long footprint() {
        return subscription.footprint() + transaction.footprint();
    }

    /** Notes a statement that has been seen, and may run at any time from now on. */
    public void mayRun(Command command) {
        usesSettings |= command instanceof Command.Assign assign && assign.name() != null;
    }

    /** If so, a LISTEN can be admitted only when all earlier requests have been answered. */
    boolean usesSettings() {
        return usesSettings;
    }

    /** Takes the values that the server has. See {@link Transaction#adopt}. */
    void adopt(ListenSettings settings, Transaction.Scope scope) {
        transaction.adopt(settings, scope);
        usesSettings |= !settings.equals(ListenSettings.DEFAULT);
    }

    /** Whether there is something to send, other than a backlog from the history. */
    boolean hasLiveUnread() {
        return subscription.hasUnread() && !subscription.isResuming();
    }

    /** Whether the session relies on ids or patterns, so that it must not be sent the server's own notifications on its channels. */
    boolean hearsHubAlone() {
        return usesPatterns
                || (subscription.hearing() == Hearing.RESUMABLE
                        && !subscription.channels().isEmpty())
                || transaction.settings().needsIds();
    }

    /** Whether the client hears a channel from the hub alone. The server may deliver before it reports the LISTEN's commit. */
    boolean serves(String channel) {
        return hearsHubAlone()
                ? subscription.subscribesTo(channel)
                : subscription.channels().contains(channel);
    }

    /** What the session hears while it needs no ids. */
    Hearing plainHearing() {
        return backendListens && !usesPatterns ? Hearing.OWN_BACKEND : hub.plainHearing();
    }

    /** Notes a LISTEN with a pattern. From then on all comes one way, so that it comes once and in order. */
    void usePatterns() {
        usesPatterns = true;
        subscription.hear(plainHearing());
    }

    /** Says whether the session's server connection listens to all its channels too. */
    void setBackendListens(boolean listens) {
        backendListens = listens;
        subscription.hear(plainHearing());
    }

    /** Call it before the tag of a LISTEN. {@code onServer} is whether the server was given that too. */
    public void warnOfStockOnce(boolean onServer) {
        if (hearsHubAlone() && onServer && !warned) {
            warned = true;
            warn("a session that " + (usesPatterns ? "has patterns" : "resumes")
                    + " hears only the WAL here, so it hears stock NOTIFY and pg_notify() only where the "
                    + "walnotify module or a relay copies them there. To hear them, start the gateway without --hear.");
        }
    }

    /** Says which request the following answers belong to, and so when a commit among them could have taken place. */
    public void answering(Subscription.Mark request) {
        answering = request;
    }

    /** Takes a ReadyForQuery outside a transaction. A listener may change its payload at any time, and then no LISTEN is there to fail. */
    public void transactionEnded() {
        transaction.end();
        subscription.transactionEnded(answering);
        if (usesSettings && !subscription.channels().isEmpty()) {
            ListenSettings payload =
                    new ListenSettings("", transaction.committedSettings().payload(), "", "");
            payload.problem().ifPresent(problem -> {
                throw Denial.cannotResume(problem);
            });
            subscription.hear(payload.needsIds() ? Hearing.RESUMABLE : plainHearing());
        }
    }

    private void commit(List<Command.Change> changes) {
        ChannelDelta delta = deltaOf(changes);
        boolean ids =
                !delta.resumes().isEmpty() || transaction.committedSettings().wantsEnvelopes();
        subscription.commit(delta, answering, ids && !delta.added().isEmpty() ? Hearing.RESUMABLE : plainHearing());
    }

    static ChannelDelta deltaOf(List<Command.Change> changes) {
        ChannelDelta delta = new ChannelDelta(false);
        for (Command.Change change : changes) {
            String channel = change.channel();
            if (channel == null) {
                delta = new ChannelDelta(true);
            } else if (change.listen()) {
                delta.listen(channel, change.resume());
            } else {
                delta.unlisten(channel);
            }
        }
        return delta;
    }

    /** The hub wakes every listener when the module has come to capture all. */
    public void followHub() {
        if (subscription.hearing() == Hearing.QUEUE) {
            subscription.hear(plainHearing());
        }
    }

    /** Writes until the socket is full. The rest follows when it has room again. */
    public void deliver() {
        subscription.requireServed();
        followHub();
        if ((subscription.hasUnread() || subscription.reportsPositions())
                && (receipts == null || !receipts.isDraining())) {
            delivery.deliver(new NotificationFormat(
                    connection.parameters().encoding(),
                    transaction.committedSettings().wantsEnvelopes()));
        }
        delivery.sendWarnings();
    }

    /** See {@link Session#drain}. */
    public boolean drain() {
        return receipts == null || receipts.drain();
    }

    private void warn(String text) {
        connection.toClient(Backend.warning(text, connection.parameters().encoding()));
    }
}
