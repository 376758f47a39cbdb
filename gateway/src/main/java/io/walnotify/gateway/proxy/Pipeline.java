package io.walnotify.gateway.proxy;

import static java.util.Objects.requireNonNull;

import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Frontend;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.protocol.TransactionStatus;
import io.walnotify.gateway.sql.Command;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/**
 * Matches the server's answers to the requests that caused them, however many are under way. It does no I/O.
 *
 * <p>The server answers in order, with two exceptions that are mirrored here. After an error in the extended protocol
 * it skips all up to a Sync. During COPY FROM STDIN it ignores Sync, but a COPY that fails leaves the rest of its input
 * unread, and a Sync in that is answered after all. Nothing says how far it had read. So such a Sync is forgotten, and a
 * ReadyForQuery that cannot end the current request is taken to be its answer.
 */
final class Pipeline {
    private enum Mode {
        NORMAL,
        COPYING,
        SKIPPING,
        /** An extended COPY has failed, and the server is skipping unless it has come to a forgotten Sync. */
        MAYBE_SKIPPING
    }

    private final Deque<Request> requests = new ArrayDeque<>(4);
    private final NamedPlans statements = new NamedPlans();
    private final NamedPlans portals = new NamedPlans();
    private Mode mode = Mode.NORMAL;
    private TransactionStatus status = TransactionStatus.IDLE;
    private boolean unsynced;
    private long requestsFootprint;
    private int running;
    private int endingWhenReady;

    /** Whether a statement has completed or failed since the last ReadyForQuery. */
    private boolean hasResult;

    void sent(Request request) {
        boolean sync = request.type == Frontend.SYNC;
        if (request.endsCopy()) {
            if (mode == Mode.COPYING) {
                mode = Mode.NORMAL;
            } else if (mode == Mode.NORMAL && !requests.isEmpty()) {
                // For a COPY whose start has not been seen yet.
                add(request);
            }
        } else if (sync && mode == Mode.COPYING) {
            requests.element().syncDuringCopy = true;
        } else if (!sync && mode == Mode.MAYBE_SKIPPING) {
            throw unknownOutcome();
        } else if (sync || mode != Mode.SKIPPING) {
            mode = sync ? Mode.NORMAL : mode;
            unsynced = !request.endsWhenReady();
            add(request);
        }
    }

    /** The request that the server is answering, if any. */
    @Nullable
    Request current() {
        while (!requests.isEmpty() && requests.element().endsCopy()) {
            removeFirst();
        }
        return requests.peek();
    }

    int size() {
        return requests.size();
    }

    long footprint() {
        return requestsFootprint + statements.footprint() + portals.footprint();
    }

    /** Whether the server has more to say before it needs another message. */
    boolean awaitsAnswers() {
        return current() != null && mode != Mode.COPYING;
    }

    /** Whether the server is between transactions and has nothing to do, which is when it would deliver. */
    boolean isIdle() {
        return current() == null && !unsynced && mode == Mode.NORMAL && status == TransactionStatus.IDLE;
    }

    /** The same as the client sees it. */
    boolean seemsIdle() {
        return !unsynced
                && mode == Mode.NORMAL
                && status == TransactionStatus.IDLE
                && (current() == null
                        || requests.stream().allMatch(request -> request.origin == Request.Origin.BACKGROUND));
    }

    /** Whether it is idle, or has only the start of a transaction of which the client cannot know that it has begun. */
    boolean couldBeIdle() {
        return mode == Mode.NORMAL && status == TransactionStatus.IDLE && endingWhenReady == 0 && !hasResult;
    }

    /**
     * Whether a request is unanswered that runs something. No other is ever waited for, since a pooler that has the statement already
     * answers a Parse only together with the server's next message.
     */
    boolean awaitsEffects() {
        return awaitsAnswers() && running > 0;
    }

    /** Whether messages have been sent since the last that a ReadyForQuery answers. */
    boolean isUnsynced() {
        return unsynced;
    }

    /** Whether the server would run a query now, once it has answered all. */
    boolean takesQueries() {
        return mode == Mode.NORMAL && status != TransactionStatus.FAILED;
    }

    /** Whether a ReadyForQuery follows the client's statement that is running, without another word from the client. */
    boolean isLastBeforeReady() {
        Request request = current();
        if (request == null || request.origin != Request.Origin.CLIENT) {
            return false;
        }
        return request.type == Frontend.QUERY
                ? request.completed + 1 == request.statements
                : requests.stream().skip(1).limit(1).anyMatch(next -> next.type == Frontend.SYNC);
    }

    /** The plan of the Query, Parse, Describe or Execute that is being answered. */
    Plan currentPlan() {
        Request request = current();
        if (request == null) {
            return Plan.PLAIN;
        }
        if (request.type == Frontend.DESCRIBE) {
            return request.namesStatement ? statements.get(request.statement) : portals.get(request.portal);
        }
        return request.type == Frontend.EXECUTE && request.plan.isPlain() ? portals.get(request.portal) : request.plan;
    }

    Plan.Step currentStep() {
        Request request = current();
        return request == null ? Plan.Step.PLAIN : resolve(currentPlan().step(request.completed));
    }

    /** The command that really runs, which for an EXECUTE is that of the prepared statement. */
    Command resolve(Command command) {
        return resolve(new Plan.Step(command, Plan.Form.AS_WRITTEN)).command();
    }

    private Plan.Step resolve(Plan.Step step) {
        return step.command() instanceof Command.Execute execute
                ? statements.get(execute.statement()).step(0)
                : step;
    }

    /** Takes a message that ends the answer to a request of this type, if that is the current one. */
    void answered(char type) {
        Request request = current();
        if (request == null) {
            return;
        }
        request.begun = true;
        if (request.type != type || request.endsWhenReady()) {
            return;
        }
        removeFirst();
        hasResult |= type == Frontend.EXECUTE;
        if (type == Frontend.PARSE) {
            statements.put(request.statement, request.plan);
        } else if (type == Frontend.BIND) {
            portals.put(request.portal, statements.get(request.statement));
        } else if (type == Frontend.CLOSE && request.namesStatement) {
            statements.remove(request.statement);
        } else if (type == Frontend.CLOSE) {
            portals.remove(request.portal);
        }
    }

    void commandCompleted(String tag) {
        if (tag.equals("DISCARD ALL") || tag.equals("DEALLOCATE ALL")) {
            Plan unnamed = statements.get("");
            statements.clear();
            statements.put("", unnamed);
        } else if (currentStep().command() instanceof Command.Deallocate deallocate) {
            statements.remove(deallocate.statement());
        }
        Request request = current();
        if (request != null && request.type == Frontend.QUERY) {
            request.completed++;
        }
        answered(Frontend.EXECUTE);
    }

    void copyStarted() {
        Request copy = requireNonNull(current());
        mode = Mode.COPYING;
        for (Iterator<Request> later = requests.iterator(); mode == Mode.COPYING && later.hasNext(); ) {
            Request request = later.next();
            if (request.type == Frontend.SYNC || request.endsCopy()) {
                copy.syncDuringCopy |= !request.endsCopy();
                mode = request.endsCopy() ? Mode.NORMAL : mode;
                forget(request);
                later.remove();
            }
        }
        for (Request request : requests) {
            unsynced = request.endsCopy() ? unsynced : !request.endsWhenReady();
        }
    }

    void failed() {
        mode = mode == Mode.COPYING ? Mode.NORMAL : mode;
        Request request = current();
        if (request == null) {
            return;
        }
        request.begun = true;
        if (request.endsWhenReady()) {
            return;
        }
        removeFirst();
        hasResult = true;
        for (Request next = current(); next != null && next.type != Frontend.SYNC; next = current()) {
            if (request.syncDuringCopy) {
                throw unknownOutcome();
            }
            removeFirst();
        }
        if (requests.isEmpty()) {
            mode = request.syncDuringCopy ? Mode.MAYBE_SKIPPING : Mode.SKIPPING;
        }
    }

    /** Returns the request that this ends, or null if it answers a Sync that was forgotten. */
    @Nullable
    Request ready(TransactionStatus newStatus) {
        status = newStatus;
        hasResult = false;
        if (status == TransactionStatus.IDLE) {
            portals.clear();
        }
        Request request = current();
        if (request == null) {
            mode = Mode.NORMAL;
            unsynced = false;
        } else if (request.type == Frontend.SYNC || (request.endsWhenReady() && request.begun)) {
            removeFirst();
            return request;
        }
        return null;
    }

    PossibleCommands possible() {
        return new PossibleCommands(this, requests, statements, portals);
    }

    private void add(Request request) {
        requests.add(request);
        requestsFootprint += request.footprint();
        running += request.runs() ? 1 : 0;
        endingWhenReady += request.endsWhenReady() ? 1 : 0;
    }

    private void removeFirst() {
        forget(requests.remove());
    }

    private void forget(Request request) {
        requestsFootprint -= request.footprint();
        running -= request.runs() ? 1 : 0;
        endingWhenReady -= request.endsWhenReady() ? 1 : 0;
    }

    private static Refusal unknownOutcome() {
        return new Refusal(
                Cause.PROTOCOL_VIOLATION,
                "a COPY failed, and nothing shows whether the server will run the next request. Send Sync after CopyDone.");
    }
}
