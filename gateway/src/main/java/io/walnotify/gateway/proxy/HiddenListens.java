package io.walnotify.gateway.proxy;

import io.walnotify.gateway.net.SessionParameters;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.Script;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Serves a LISTEN that a function or a DO block runs on a primary. The server shows one only once it has committed, and by then a pooler
 * may have given the backend to another client. So a session whose SQL could run one has a query sent right behind each of its requests,
 * which takes the backend's channels over, and its answer waits until the hub serves them.
 */
final class HiddenListens {
    private static final String UNLISTEN =
            "DO $$BEGIN IF EXISTS (SELECT FROM pg_catalog.pg_listening_channels()) THEN UNLISTEN *; END IF; END$$";

    private final SessionParameters parameters;
    private final ProxyOptions options;
    private final Listening listening;
    private final BackgroundQueries background;
    private final SessionCheck check;

    private boolean suspected;

    private List<String> found = List.of();

    HiddenListens(
            SessionParameters parameters,
            ProxyOptions options,
            Listening listening,
            BackgroundQueries background,
            SessionCheck check) {
        this.check = check;
        this.parameters = parameters;
        this.options = options;
        this.listening = listening;
        this.background = background;
    }

    /** Takes a text in which a function could run. A standby counts too, since it reports a promotion only afterwards. */
    void see(byte[] text, int start, int end) {

        Predicate<String> mentioned = word -> Script.mentionsWord(word, text, start, end);
        suspected = suspected
                || (mentioned.test("listen")
                        && Stream.of("do", "function", "procedure").anyMatch(mentioned))
                || options.listeningFunctions().get().stream().anyMatch(mentioned);
    }

    boolean isSuspected() {
        return suspected;
    }

    /** Call it when a request has been sent that a ReadyForQuery ends. */
    void followUp(Request request) {
        request.followedUp = suspected;
        if (request.followedUp) {

            background.run(
                    options.listensOnServer(parameters)
                            ? List.of(ServerChannels.ASK)
                            : List.of(ServerChannels.ASK, UNLISTEN),
                    rows -> {
                        found = ServerChannels.channelsIn(rows.orElse(List.of())).stream()
                                .filter(channel -> !listening.has(channel))
                                .toList();
                    });
        }
    }

    boolean isAsking() {
        return background.isRunning();
    }

    /** Listens to what has been found. False while that has to wait. */
    boolean takeOver(boolean idle) {
        if (found.isEmpty() || !idle) {
            found = List.of();
            return true;
        }
        if (check.isNeededBeforeListen()) {
            check.beforeListen(true);
            return false;
        }
        check.requireAnswered();
        var listens = new Command.Subscribe(
                "LISTEN",
                found.stream().map(channel -> new Command.Change(true, channel)).toList(),
                List.of(0));
        RequestGate gate = listening.gate();
        RequestGate.Verdict verdict = gate.isWaiting() ? RequestGate.Verdict.WAIT : gate.admit(List.of(listens), false);
        if (verdict == RequestGate.Verdict.REFUSE) {
            throw gate.lastDenial();
        }
        if (verdict == RequestGate.Verdict.SERVE) {
            listening.answering(listening.subscription().requestSent(found));
            listening.transaction().completed(listens);
            listening.transactionEnded();
            check.requestEnded();
            found = List.of();
        }
        return found.isEmpty();
    }
}
