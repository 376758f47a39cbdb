package io.walnotify.gateway.proxy;

import io.walnotify.Position;
import io.walnotify.gateway.fanout.ChannelDelta;
import io.walnotify.gateway.fanout.Listener;
import io.walnotify.gateway.fanout.SubscriberRegistry;
import io.walnotify.gateway.history.Refusals;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.source.ServerIdentity;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.ListenSettings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Joins a session to its {@link Listener}, with or without a server connection: it commits the session's LISTENs, and
 * writes its notifications.
 */
public final class Subscriptions {

    static final String OTHER_SERVER =
            "This connection has reached another server than the gateway's feed, so it could hear "
                    + "ahead of its data. Connect again, or give the gateway one server's own address in --db. "
                    + "With --server, connections must reach that server or its primary.";

    private final ConnectionPair connection;
    private final SubscriberRegistry registry;
    private final Listener listener;
    private final Transaction transaction;
    private final Delivery delivery;
    private Listener.Mark answering = new Listener.Mark(0, 0);

    private final ListenAdmission admission;
    private boolean warnsOfStock;
    private boolean warnedOfWalOnly;

    /** Whether the session has, or may come to have, other settings than the default. */
    private boolean usesSettings;

    /** Says whether the session's server shows all that the feed's does. */
    private Predicate<ServerIdentity> followsFeed = feed -> true;

    Subscriptions(
            ConnectionPair connection, SubscriberRegistry registry, ListenSettings settings, boolean warnsOfStock) {
        this.transaction = new Transaction(settings, this::commit);
        this.usesSettings = !settings.equals(ListenSettings.DEFAULT);
        this.connection = connection;
        this.registry = registry;
        this.warnsOfStock = warnsOfStock;
        this.admission = new ListenAdmission(connection, registry, this::isOnOtherServer);
        this.listener = new Listener(
                registry, new Listener.Connection(connection.client().eventLoop(), connection::wake, connection::end));
        this.delivery =
                new Delivery(connection, listener, registry.historyLength().orElse(Duration.ZERO));
    }

    public ListenAdmission admission() {
        return admission;
    }

    public Listener listener() {
        return listener;
    }

    public Transaction transaction() {
        return transaction;
    }

    public long footprint() {
        return listener.footprint() + transaction.footprint();
    }

    /** How often the feed has seen a promotion. */
    public long promotions() {
        return registry.promotions();
    }

    /** Notes a statement that has been seen, and may run at any time from now on. */
    public void mayRun(Command command) {
        usesSettings |= command instanceof Command.Assign assign && assign.name() != null;
    }

    /** If so, a LISTEN can be admitted only when all earlier requests have been answered. */
    boolean usesSettings() {
        return usesSettings;
    }

    /** Decides on the LISTENs among the commands that a request would run. */
    public ListenAdmission.Verdict admit(List<Command> commands) {
        boolean listensToAny = false;
        for (Command command : commands) {
            mayRun(command);
            listensToAny |= command instanceof Command.Subscribe subscribe && subscribe.listens();
        }
        if (!listensToAny) {
            return ListenAdmission.Verdict.SERVE;
        }
        Transaction trial = usesSettings ? transaction.fork(changes -> {}) : null;
        Map<ListenSettings, List<String>> listens = new LinkedHashMap<>();
        for (Command command : commands) {
            if (command instanceof Command.Subscribe subscribe && subscribe.listens()) {
                listens.computeIfAbsent(
                                trial == null ? ListenSettings.DEFAULT : trial.settings(), first -> new ArrayList<>())
                        .addAll(subscribe.channelsListenedTo());
            } else if (trial != null && !(command instanceof Command.Subscribe)) {
                trial.completed(command);
            }
        }
        return admission.admit(listens);
    }

    /** Whether the session relies on ids, so that it must not be sent the server's own notifications on its channels. */
    boolean hearsWalOnly() {
        return listener.hearsWalOnly() || transaction.settings().needsIds();
    }

    /** Whether the client hears a channel from the feed alone. The server may deliver before it reports the LISTEN's commit. */
    boolean serves(String channel) {
        return hearsWalOnly()
                ? listener.subscribesTo(channel)
                : listener.channels().contains(channel);
    }

    boolean hearsWal() {
        return registry.hear().wal();
    }

    void connectedTo(Predicate<ServerIdentity> showsAllOf) {
        followsFeed = showsAllOf;
    }

    private boolean isOnOtherServer() {
        ServerIdentity feed = registry.server();
        return feed != null && !followsFeed.test(feed);
    }

    /** Call it before the tag of a LISTEN. {@code onServer} is whether the server was given that too. */
    public void warnOfStockOnce(boolean onServer) {
        if (hearsWalOnly() && (onServer || registry.hear().stock()) && !warnedOfWalOnly) {
            warnedOfWalOnly = true;
            connection.toClient(Backend.warning(
                    "a session that resumes hears only the WAL, so it hears stock NOTIFY and pg_notify() only where the "
                            + "walnotify module or a relay copies them there",
                    connection.parameters().encoding()));
        } else if (registry.isStockBypassed()) {
            connection.toClient(Backend.warning(
                    "this LISTEN will not hear captured notifications, since walnotify.capture is wal and the gateway has --hear stock",
                    connection.parameters().encoding()));
        } else if (warnsOfStock && !onServer) {
            warnsOfStock = false;
            connection.toClient(Backend.warning(
                    "stock NOTIFY and pg_notify() are not heard here, only walnotify.notify() and relays. To hear them, start "
                            + "the gateway with --hear both. To turn this warning off, start it with --hear wal.",
                    connection.parameters().encoding()));
        }
    }

    /** Says which request the following answers belong to, and so when a commit among them could have taken place. */
    public void answering(Listener.Mark request) {
        answering = request;
    }

    /** Takes a ReadyForQuery outside a transaction. */
    public void transactionEnded() {
        transaction.end();
        listener.transactionEnded(answering);
        if (usesSettings) {
            admission.transactionEnded();

            applyPayloadSetting();
        }
    }

    /** A listener may change it at any time, and then no LISTEN is there to fail. */
    private void applyPayloadSetting() {
        ListenSettings payload =
                new ListenSettings("", transaction.committedSettings().payload());
        if (!listener.channels().isEmpty()) {
            admission.problemWith(payload).ifPresent(problem -> {
                throw Refusals.because(problem);
            });
            if (payload.needsIds()) {
                listener.hearWalOnly();
            }
        }
    }

    private void commit(List<Command.Change> changes) {
        ChannelDelta delta = ChannelDelta.of(changes);
        Map<String, Position> starts = new HashMap<>();
        delta.since()
                .forEach((channel, since) -> starts.put(
                        channel,
                        Optional.ofNullable(admission.startOf(since))
                                .orElseThrow(() -> Refusals.because(
                                        "a LISTEN has committed, and the gateway has not found where it resumes."))));
        listener.commit(
                delta,
                answering,
                starts,
                !starts.isEmpty() || transaction.committedSettings().wantsEnvelopes());
        // A LISTEN that is run by EXECUTE cannot be made to fail in the server.
        if (!listener.hearsWalOnly() && !admission.isInForce(delta.added())) {
            throw new Refusal(
                    Cause.FEED_BROKEN,
                    "a LISTEN has committed, and the gateway does not hear its channel on the primary.");
        }
    }

    /** Writes until the socket is full. The rest follows when it has room again. */
    public void deliver(Listener.HeardDirectly heardDirectly) {
        if (isOnOtherServer() && !listener.channels().isEmpty()) {
            throw new Refusal(Cause.FEED_BROKEN, "listening has to end. " + OTHER_SERVER);
        }
        if (listener.hasUnread() || listener.reportsPositions()) {
            delivery.deliver(
                    new Listener.Format(
                            connection.parameters().encoding(),
                            transaction.committedSettings().wantsEnvelopes()),
                    heardDirectly);
        }
    }
}
