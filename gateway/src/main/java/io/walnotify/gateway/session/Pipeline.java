package io.walnotify.gateway.session;

import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.wire.Frontend;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Matches the server's answers to the requests that caused them, however many are under way. It does no I/O.
 *
 * <p>The server answers in order, with two exceptions that are mirrored here. After an error in the extended protocol
 * it skips all up to a Sync. During COPY FROM STDIN it ignores Sync.
 */
final class Pipeline {
    private final Deque<Request> requests = new ArrayDeque<>();

    /** Only those with something to interpret. */
    private final Map<String, Plan> statements = new HashMap<>();

    private final Map<String, Plan> portals = new HashMap<>();
    private boolean skipping;
    private boolean copying;
    private boolean unsynced;
    private boolean inTransaction;

    void sent(Request request) {
        if (request.type == Frontend.COPY_DONE || request.type == Frontend.COPY_FAIL) {
            // A marker for a COPY whose start has not been seen yet.
            if (!copying && !requests.isEmpty() && !skipping) {
                requests.add(request);
            }
            copying = false;
        } else if (request.type == Frontend.SYNC ? !copying : !skipping) {
            skipping = false;
            unsynced = !request.endsWhenReady();
            requests.add(request);
        }
    }

    /** The request that the server is answering, if any. */
    @Nullable
    Request current() {
        Request first = requests.peek();
        while (first != null && (first.type == Frontend.COPY_DONE || first.type == Frontend.COPY_FAIL)) {
            requests.remove();
            first = requests.peek();
        }
        return first;
    }

    /** Whether the server has more to say before it needs another message. */
    boolean awaitsAnswers() {
        return current() != null && !copying;
    }

    /** Whether the server is between transactions and has nothing to do, which is when it would deliver. */
    boolean isIdle() {
        return current() == null && !unsynced && !skipping && !inTransaction;
    }

    /** The plan of the Query, Parse or Execute that is being answered. */
    Plan currentPlan() {
        Request request = current();
        if (request == null) {
            return Plan.PLAIN;
        }
        return request.type == Frontend.EXECUTE && request.plan.equals(Plan.PLAIN)
                ? portals.getOrDefault(request.portal, Plan.PLAIN)
                : request.plan;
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
                ? statements.getOrDefault(execute.statement(), Plan.PLAIN).step(0)
                : step;
    }

    /** Takes a message that ends the answer to a request of this type, if that is the current one. */
    void answered(char type) {
        Request request = current();
        if (request == null || request.type != type) {
            return;
        }
        requests.remove();
        switch (type) {
            case Frontend.PARSE -> remember(statements, request.statement, request.plan);
            case Frontend.BIND ->
                remember(portals, request.portal, statements.getOrDefault(request.statement, Plan.PLAIN));
            case Frontend.CLOSE ->
                (request.closesStatement ? statements : portals)
                        .remove(request.closesStatement ? request.statement : request.portal);
            default -> {}
        }
    }

    void commandCompleted(String tag) {
        Request request = current();
        if (request != null && request.type == Frontend.QUERY) {
            request.completed++;
        }
        answered(Frontend.EXECUTE);
        if (tag.equals("DISCARD ALL") || tag.equals("DEALLOCATE ALL")) {
            statements.keySet().removeIf(name -> !name.isEmpty());
        }
    }

    void copyStarted() {
        copying = true;
        for (Iterator<Request> later = requests.iterator(); copying && later.hasNext(); ) {
            char type = later.next().type;
            copying = type != Frontend.COPY_DONE && type != Frontend.COPY_FAIL;
            if (type == Frontend.SYNC || !copying) {
                later.remove();
            }
        }
        Request last = requests.peekLast();
        unsynced = last != null && !last.endsWhenReady();
    }

    void failed() {
        copying = false;
        Request request = current();
        if (request != null && !request.endsWhenReady()) {
            while (!requests.isEmpty() && requests.element().type != Frontend.SYNC) {
                requests.remove();
            }
            skipping = requests.isEmpty();
        }
    }

    void ready(boolean transactionOpen) {
        Request request = current();
        if (request != null && request.endsWhenReady()) {
            requests.remove();
        } else if (request == null) {
            // A COPY failed before it had read the Sync that it would have ignored.
            skipping = false;
            unsynced = false;
        }
        inTransaction = transactionOpen;
        if (!transactionOpen) {
            portals.clear();
        }
    }

    /** Whether a statement reads the channels, or will if a Parse that is under way succeeds. */
    boolean mayReadChannels(String statement) {
        Predicate<Plan> reads = plan -> plan.step(0).command() instanceof Command.ReadChannels;
        return reads.test(statements.getOrDefault(statement, Plan.PLAIN))
                || latest(Frontend.PARSE, parse -> parse.statement.equals(statement) && reads.test(parse.plan))
                        .isPresent();
    }

    /** The plan that a statement will have once all that has been sent has succeeded. */
    private Plan statementAsSent(String name) {
        return latest(Frontend.PARSE, request -> request.statement.equals(name))
                .map(parse -> parse.plan)
                .orElseGet(() -> statements.getOrDefault(name, Plan.PLAIN));
    }

    Plan portalAsSent(String name) {
        return latest(Frontend.BIND, request -> request.portal.equals(name))
                .map(bind -> statementAsSent(bind.statement))
                .orElseGet(() -> portals.getOrDefault(name, Plan.PLAIN));
    }

    private Optional<Request> latest(char type, Predicate<Request> matches) {
        for (Iterator<Request> earlier = requests.descendingIterator(); earlier.hasNext(); ) {
            Request request = earlier.next();
            if (request.type == type && matches.test(request)) {
                return Optional.of(request);
            }
        }
        return Optional.empty();
    }

    private static void remember(Map<String, Plan> plans, String name, Plan plan) {
        if (plan.equals(Plan.PLAIN)) {
            plans.remove(name);
        } else {
            plans.put(name, plan);
        }
    }
}
