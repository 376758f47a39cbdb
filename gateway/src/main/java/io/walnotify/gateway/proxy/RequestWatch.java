package io.walnotify.gateway.proxy;

import io.walnotify.gateway.protocol.Frontend;
import io.walnotify.gateway.protocol.FrontendMessage;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.ListenSettings;
import io.walnotify.gateway.sql.Script;
import java.util.List;

/** Notes what a session's requests could do unseen, and has the server asked before a LISTEN where that matters. */
final class RequestWatch {
    private final Pipeline pipeline;
    private final Listening listening;
    private final SessionCheck check;
    private final HiddenListens hidden;
    private final ReadyHold hold;
    private final boolean pooled;
    private boolean callsSetConfig;
    private boolean mayHoldState;

    /** Nothing may be sent behind a request that could start a COPY. */
    private boolean mayCopy;

    RequestWatch(
            Pipeline pipeline,
            Listening listening,
            SessionCheck check,
            HiddenListens hidden,
            ReadyHold hold,
            SessionBackend backend) {
        this.pipeline = pipeline;
        this.listening = listening;
        this.check = check;
        this.hidden = hidden;
        this.hold = hold;
        pooled = backend.pooler() != null;
    }

    /** False if a request with a LISTEN has to wait for the answer to a check. Nothing that runs may be under way. */
    boolean isCheckedForListen() {
        if (!pipeline.takesQueries()) {
            check.oweAfterListen();
        } else if (check.isNeededBeforeListen()) {
            check.beforeListen(pipeline.isIdle());
            return false;
        } else {
            check.requireAnswered();
        }
        return true;
    }

    boolean needsCheckForListen() {
        return check.isNeededBeforeListen();
    }

    void sent(FrontendMessage.Sql sql, Script script) {
        mayCopy &= pipeline.size() > 0 || !pipeline.takesQueries() || pipeline.isUnsynced();
        if (!script.mayCallFunctions()) {
            return;
        }
        byte[] text = sql.frame().body();
        hidden.see(text, sql.start(), sql.end());
        mayCopy |= hidden.isSuspected() && Script.mentionsWord("copy", text, sql.start(), sql.end());
        hold.see(text, sql.start(), sql.end());
        callsSetConfig = callsSetConfig || (pooled && Script.mentions("set_config", text, sql.start(), sql.end()));
        functionMayRun();
        if (!pooled && followsFunction(script)) {
            check.oweAfterListen();
        }
    }

    /** Whether a LISTEN in the text comes after a statement that could change its settings. */
    private static boolean followsFunction(Script script) {
        int plain = 0;
        for (Script.Step step : script.steps()) {
            if (step.index() > plain && RequestGate.listens(step.command())) {
                return true;
            }
            plain += Command.mayCallFunctions(step.command()) ? 0 : 1;
        }
        return false;
    }

    void sent(FrontendMessage.Bind bind) {
        if (!mayHoldState || !(pooled || check.isNeededBeforeListen())) {
            List<Command> possible = pipeline.possible().ofStatement(bind.statement());
            if (Command.mayCallFunctions(possible.get(possible.size() - 1))) {
                functionMayRun();
            }
        }
        byte[] values = bind.frame().body();
        // The value would stay on whichever backend has run this, so a LISTEN is refused until it is given with SET.
        for (String name : callsSetConfig ? ListenSettings.NAMES : List.<String>of()) {
            if (Script.mentions(name, values, 0, values.length)) {
                listening.mayRun(Command.Assign.computed(name));
                listening.transaction().completed(Command.Assign.computed(name));
            }
        }
    }

    void functionMayRun() {
        mayHoldState = true;
        check.functionMayRun();
    }

    /** Sends a client's request. */
    void send(Request request, Runnable sending) {
        // In the midst of extended messages a Query may be skipped, and a Sync behind it would then change what the
        // server does.
        boolean mayBeFollowed = request.type == Frontend.SYNC || !pipeline.isUnsynced();
        pipeline.sent(request);
        sending.run();
        if (request.endsWhenReady()) {
            check.requestEnded();
            if (mayBeFollowed && !pipeline.isUnsynced() && !mayCopy) {
                hidden.followUp(request);
            }
        }
    }

    /** Whether the backend may have something of the session's, such as a lock, since that was last checked. */
    boolean mayHoldState() {
        return mayHoldState;
    }

    void stateChecked() {
        mayHoldState = false;
    }
}
