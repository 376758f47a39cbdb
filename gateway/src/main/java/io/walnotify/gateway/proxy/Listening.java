package io.walnotify.gateway.proxy;

import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.NotificationFormat;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.ListenSettings;
import io.walnotify.hub.Denial;
import io.walnotify.hub.Hear;
import io.walnotify.hub.fanout.Admission;
import io.walnotify.hub.fanout.ChannelDelta;
import io.walnotify.hub.fanout.Hearing;
import io.walnotify.hub.fanout.Hub;
import io.walnotify.hub.fanout.Listener;
import io.walnotify.hub.fanout.Subscription;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** Joins a session to its {@link Subscription}, with or without a server connection: it commits its LISTENs, and writes its notifications. */
public final class Listening {
    /** What to do with a request. */
    public enum Verdict {
        SERVE,
        /** Offer it again when the connection is next woken. */
        WAIT,
        REFUSE
    }

    private static final String NOT_IN_PREREQUISITE_STATE = "55000";

    private final ConnectionPair connection;
    private final Hub hub;
    private final Subscription subscription;
    private final Transaction transaction;
    private final Delivery delivery;
    private Subscription.Mark answering = new Subscription.Mark(0, 0);

    /** What the session hears while it needs no ids. */
    private Hearing plain;

    private boolean warned;

    /** Whether the session has, or may come to have, other settings than the default. */
    private boolean usesSettings;

    private boolean waiting;
    private Denial lastDenial = Denial.cannotResume("");

    Listening(ConnectionPair connection, Hub hub, String role, ListenSettings settings) {
        this.connection = connection;
        this.hub = hub;
        transaction = new Transaction(settings, this::commit);
        usesSettings = !settings.equals(ListenSettings.DEFAULT);
        plain = Hearing.plain(hub.hear());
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

    Hub hub() {
        return hub;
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

    /** Decides on the LISTENs among the commands that a request would run. */
    public Verdict admit(List<Command> commands) {
        boolean listensToAny = false;
        for (Command command : commands) {
            mayRun(command);
            listensToAny |= command instanceof Command.Subscribe subscribe && subscribe.listens();
        }
        if (!listensToAny) {
            return Verdict.SERVE;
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
        List<Admission.Request> requests = new ArrayList<>();
        for (var each : listens.entrySet()) {
            Optional<String> problem = each.getKey().problem();
            if (problem.isPresent()) {
                return follow(new Admission.Verdict.Refuse(Denial.cannotResume("LISTEN is refused. " + problem.get())));
            }
            requests.add(new Admission.Request(
                    each.getValue(), each.getKey().since(), each.getKey().needsIds() ? Hearing.RESUMABLE : plain));
        }
        return follow(subscription.admission().admit(requests));
    }

    private Verdict follow(Admission.Verdict verdict) {
        if (verdict instanceof Admission.Verdict.Refuse refuse) {
            lastDenial = refuse.denial();
            return Verdict.REFUSE;
        }
        if (!(verdict instanceof Admission.Verdict.Wait wait)) {
            return Verdict.SERVE;
        }
        waiting = true;
        afterOrWithin(wait.sooner(), wait.length(), () -> waiting = false);
        return Verdict.WAIT;
    }

    /** Runs an action once, as the connection's own work: when something is done, or else after a time. */
    void afterOrWithin(@Nullable CompletableFuture<?> done, Duration longest, Runnable action) {
        Future<?> timer = connection.schedule(longest, action);
        if (done != null) {
            done.whenCompleteAsync(
                    (result, failure) -> {
                        if (timer.cancel(false)) {
                            connection.run(action);
                        }
                    },
                    connection.client().eventLoop());
        }
    }

    /** Whether the last verdict was to wait, and would be again. */
    public boolean isWaiting() {
        return waiting;
    }

    /** The error for the last LISTEN that was refused. */
    public Message refusal() {
        String state = lastDenial.reason() == Denial.Reason.NOT_READY
                ? NOT_IN_PREREQUISITE_STATE
                : Refusal.of(lastDenial).reason().sqlState();
        return Backend.error(
                "ERROR",
                state,
                String.valueOf(lastDenial.getMessage()),
                connection.parameters().encoding());
    }

    /** Whether the session relies on ids, so that it must not be sent the server's own notifications on its channels. */
    boolean needsIds() {
        return (subscription.hearing() == Hearing.RESUMABLE
                        && !subscription.channels().isEmpty())
                || transaction.settings().needsIds();
    }

    /** Whether the client hears a channel from the hub alone. The server may deliver before it reports the LISTEN's commit. */
    boolean serves(String channel) {
        return needsIds()
                ? subscription.subscribesTo(channel)
                : subscription.channels().contains(channel);
    }

    Hearing plainHearing() {
        return plain;
    }

    /** Says whether the session's server connection listens to all its channels too. */
    void setBackendListens(boolean listens) {
        plain = listens ? Hearing.OWN_BACKEND : Hearing.plain(hub.hear());
        subscription.hear(plain);
    }

    /** Call it before the tag of a LISTEN. {@code onServer} is whether the server was given that too. */
    public void warnOfStockOnce(boolean onServer) {
        String warning = null;
        if (hub.isStockBypassed()) {
            warning =
                    "this LISTEN will not hear captured notifications, since walnotify.capture is wal and the gateway has --hear stock";
        } else if (!warned && needsIds() && onServer) {
            warning =
                    "a session that resumes hears only the WAL here, so it hears stock NOTIFY and pg_notify() only where the "
                            + "walnotify module or a relay copies them there. To hear them, start the gateway with --hear both.";
        } else if (!warned
                && hub.hear().stock()
                && !transaction.settings().since().isEmpty()) {
            warning =
                    "the history has only the WAL, so it has earlier calls of stock NOTIFY and pg_notify() only where the "
                            + "walnotify module or a relay copied them there";
        } else if (!warned && hub.hear() == Hear.UNSET && !onServer) {
            warning =
                    "stock NOTIFY and pg_notify() are not heard here, only walnotify.notify() and relays. To hear them, start "
                            + "the gateway with --hear both. To turn this warning off, start it with --hear wal.";
        }
        if (warning != null) {
            warned = true;
            connection.toClient(Backend.warning(warning, connection.parameters().encoding()));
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
                    new ListenSettings("", transaction.committedSettings().payload());
            payload.problem().ifPresent(problem -> {
                throw Denial.cannotResume(problem);
            });
            subscription.hear(payload.needsIds() ? Hearing.RESUMABLE : plain);
        }
    }

    private void commit(List<Command.Change> changes) {
        ChannelDelta delta = deltaOf(changes);
        boolean ids =
                !delta.since().isEmpty() || transaction.committedSettings().wantsEnvelopes();
        subscription.commit(delta, answering, ids && !delta.added().isEmpty() ? Hearing.RESUMABLE : plain);
    }

    static ChannelDelta deltaOf(List<Command.Change> changes) {
        ChannelDelta delta = new ChannelDelta(false);
        for (Command.Change change : changes) {
            String channel = change.channel();
            if (channel == null) {
                delta = new ChannelDelta(true);
            } else if (change.listen()) {
                delta.listen(channel, change.since());
            } else {
                delta.unlisten(channel);
            }
        }
        return delta;
    }

    /** Writes until the socket is full. The rest follows when it has room again. */
    public void deliver() {
        subscription.requireHubsServer();
        if (subscription.hasUnread() || subscription.reportsPositions()) {
            delivery.deliver(new NotificationFormat(
                    connection.parameters().encoding(),
                    transaction.committedSettings().wantsEnvelopes()));
        }
    }
}
