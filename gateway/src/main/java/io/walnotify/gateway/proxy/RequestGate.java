package io.walnotify.gateway.proxy;

import static java.util.Objects.requireNonNullElseGet;

import io.walnotify.gateway.net.Cancellations;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Encoding;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.ListenSettings;
import io.walnotify.hub.Denial;
import io.walnotify.hub.channels.ChannelPattern;
import io.walnotify.hub.fanout.Admission;
import io.walnotify.hub.fanout.Hearing;
import io.walnotify.hub.fanout.NamedSubscription;
import io.walnotify.hub.fanout.OnGap;
import io.walnotify.hub.history.Since;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Holds a session's request until it may run. A LISTEN waits until the hub admits it, and so through an outage, since many libraries
 * never try one again that has failed. If it waits in vain, the connection ends, which they do notice.
 *
 * <p>A server delivers at the commit. So that a request has the same order to others' commits as there, one that starts or stops
 * listening first waits until the hub has caught up. So does a listener's BEGIN, since what commits during its transaction is
 * filtered at the end.
 */
public final class RequestGate {
    /** What to do with a request. */
    public enum Verdict {
        SERVE,
        /** Offer it again when the connection is next woken. */
        WAIT,
        REFUSE
    }

    private static final Duration UNTIL_TOLD = Duration.ofSeconds(1);

    private final ConnectionPair connection;
    private final Listening listening;
    private final Cancellations cancellations;

    /** It counts for all requests up to the next ReadyForQuery after it is over. */
    private @Nullable CatchUpWait catchUp;

    private boolean caughtUp;
    private boolean paused;

    /** When a LISTEN began to wait for the hub, if one is waiting. */
    private @Nullable Long waitingSince;

    private boolean told;
    private boolean cancelled;
    private @Nullable Denial lastDenial;

    RequestGate(ConnectionPair connection, Listening listening, Cancellations cancellations) {
        this.connection = connection;
        this.listening = listening;
        this.cancellations = cancellations;
    }

    /** Decides on the commands that a request would run. {@code idle} is whether the client can be sent notifications now. */
    public Verdict admit(List<Command> commands, boolean idle) {
        commands.forEach(listening::mayRun);
        Map<ListenSettings, List<String>> listens =
                commands.stream().anyMatch(RequestGate::listens) ? listensBySettings(commands) : Map.of();
        boolean needsOrder = listens.keySet().stream()
                        .anyMatch(settings -> settings.since().isEmpty()
                                || !settings.subscription().isEmpty()
                                || Since.hasQueuePoint(settings.since())
                                || listening.hub().hasRules())
                || (!listening.subscription().channels().isEmpty()
                        && commands.stream().anyMatch(RequestGate::mayStopListening));
        if (needsOrder && !caughtUp) {
            catchUp = catchUp == null ? new CatchUpWait(connection, listening.hub()) : catchUp;
            caughtUp = catchUp.isOver(idle && listening.hasLiveUnread());
            if (!caughtUp) {
                return Verdict.WAIT;
            }
            catchUp = null;
        }
        return listens.isEmpty() ? Verdict.SERVE : follow(ask(listens));
    }

    /** The channels that these commands listen to. */
    static List<String> listensOf(List<Command> commands) {
        List<String> channels = new ArrayList<>();
        int changes = 0;
        for (Command command : commands) {
            if (command instanceof Command.Subscribe subscribe) {
                changes += subscribe.changes().size();
                if (changes > Transaction.MAX_CHANGES) {
                    throw new Refusal(
                            Cause.LIMIT_EXCEEDED,
                            "one query may run at most " + Transaction.MAX_CHANGES
                                    + " LISTENs and UNLISTENs. Send it in parts.");
                }
                channels.addAll(subscribe.channelsListenedTo());
            }
        }
        return channels;
    }

    static boolean listens(Command command) {
        return command instanceof Command.Subscribe subscribe && subscribe.listens();
    }

    private static boolean mayStopListening(Command command) {
        return (command instanceof Command.Subscribe subscribe
                        && subscribe.changes().stream().anyMatch(change -> !change.listen()))
                || command instanceof Command.DiscardAll
                || command instanceof Command.Begin;
    }

    private Map<ListenSettings, List<String>> listensBySettings(List<Command> commands) {
        Transaction trial = listening.usesSettings() ? listening.transaction().fork(changes -> {}) : null;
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
        return listens;
    }

    private Admission.Verdict ask(Map<ListenSettings, List<String>> listens) {
        List<Admission.Request> requests = new ArrayList<>();
        for (var each : listens.entrySet()) {
            Optional<String> problem = each.getKey().problem();
            if (problem.isPresent()) {
                return new Admission.Verdict.Refuse(Denial.cannotResume("LISTEN is refused. " + problem.get()));
            }
            List<String> names =
                    each.getValue().stream().map(each.getKey()::keyOf).toList();
            if (names.stream().anyMatch(ChannelPattern::isKey)) {
                listening.usePatterns();
            }
            requests.add(new Admission.Request(
                    names,
                    each.getKey().resume(),
                    each.getKey().needsIds() ? Hearing.RESUMABLE : listening.plainHearing(),
                    each.getKey().wantsEnvelopes()
                                    || each.getKey().subscription().isEmpty()
                            ? OnGap.REFUSE
                            : OnGap.REPORT));
        }
        Admission.Verdict verdict = listening.subscription().admission().admit(requests);
        listening.watchClaim();
        return verdict;
    }

    private Verdict follow(Admission.Verdict verdict) {
        if (verdict instanceof Admission.Verdict.Wait wait && !cancelled) {
            return pause(wait);
        }
        stopWaiting();
        lastDenial = verdict instanceof Admission.Verdict.Refuse refuse ? refuse.denial() : null;
        if (lastDenial != null
                && (lastDenial.reason() == Denial.Reason.NOT_READY
                        || lastDenial.reason() == Denial.Reason.TOO_MANY_SUBSCRIPTIONS)) {
            throw lastDenial;
        }
        return verdict instanceof Admission.Verdict.Serve ? Verdict.SERVE : Verdict.REFUSE;
    }

    private Verdict pause(Admission.Verdict.Wait wait) {
        long now = connection.later().nanoTime();
        if (waitingSince == null) {
            waitingSince = now;
            cancellations.add(
                    connection.parameters().cancelKey(),
                    () -> connection.client().eventLoop().execute(() -> connection.run(this::cancel)));
        } else if (!told && now - waitingSince >= UNTIL_TOLD.toNanos() && connection.canInterjectToClient()) {
            told = true;
            connection.toClient(Backend.warning(
                    "LISTEN is waiting. " + wait.cause(),
                    connection.parameters().encoding()));
        }
        paused = true;
        connection.later().when(wait.sooner(), wait.length(), () -> paused = false);
        return Verdict.WAIT;
    }

    private void cancel() {
        cancelled = waitingSince != null;
        paused = false;
    }

    /** Also for when the connection ends. */
    void stopWaiting() {
        if (waitingSince != null) {
            cancellations.remove(connection.parameters().cancelKey());
            listening.subscription().admission().stopAsking();
        }
        waitingSince = null;
        told = false;
    }

    /** Takes a ReadyForQuery that the client is sent. */
    public void answered() {
        listening.answerSent();
        caughtUp &= waitingSince != null;
        cancelled &= waitingSince != null;
    }

    /** Whether the last verdict was to wait, and would be again. */
    public boolean isWaiting() {
        return paused || (catchUp != null && catchUp.isPaused());
    }

    /** Whether a request waits until the client has been sent what committed before it. */
    public boolean isCatchingUp() {
        return catchUp != null;
    }

    /** Whether a LISTEN has waited for so long that the client has been told why. */
    public boolean hasWaitedLong() {
        return told;
    }

    /** The error for the last LISTEN that was refused. */
    public Message refusal() {
        Optional.ofNullable(listening.subscription().named()).ifPresent(NamedSubscription::refusalSent);
        Encoding encoding = connection.parameters().encoding();
        return lastDenial == null
                ? Backend.error("ERROR", "57014", "canceling LISTEN due to user request", encoding)
                : Backend.error(
                        "ERROR",
                        Refusal.of(lastDenial).reason().sqlState(),
                        String.valueOf(lastDenial.getMessage()),
                        encoding);
    }

    /** For a LISTEN that has run already, and so can no longer fail. */
    Denial lastDenial() {
        return requireNonNullElseGet(lastDenial, () -> new Denial(Denial.Reason.NOT_READY, "LISTEN was cancelled."));
    }
}
