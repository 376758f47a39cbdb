package io.walnotify.gateway.proxy;

import io.walnotify.gateway.protocol.Frontend;
import io.walnotify.gateway.sql.Command;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a name could stand for when a request that is sent now runs, given the requests that are under way. */
record PossibleCommands(Pipeline pipeline, Deque<Request> requests, NamedPlans statements, NamedPlans portals) {
    /**
     * A Parse that is under way may fail, and then the request runs only if a
     * Sync lies between the two.
     */
    List<Command> ofStatement(String name) {
        return ofStatement(name, null);
    }

    /** The same for a request that has been sent. */
    private List<Command> ofStatement(String name, @Nullable Request user) {
        List<Command> commands =
                new ArrayList<>(List.of(statements.get(name).step(0).command()));
        boolean certain = false;
        for (Request request : requests) {
            if (request.equals(user)) {
                break;
            }
            if (request.type == Frontend.PARSE && request.statement.equals(name)) {
                commands.add(request.plan.step(0).command());
                certain = true;
            }
            certain &= request.type != Frontend.SYNC;
        }
        return certain ? List.of(commands.get(commands.size() - 1)) : commands;
    }

    /** The same for a portal. The last is what it will be if all that has been sent succeeds. */
    List<Command> ofPortal(String name) {
        List<Command> commands = new ArrayList<>();
        for (Iterator<Request> earlier = requests.descendingIterator(); earlier.hasNext(); ) {
            Request request = earlier.next();
            if (request.type == Frontend.BIND && request.portal.equals(name)) {
                commands.addAll(ofStatement(request.statement, request));
                return commands;
            }
            if (request.type == Frontend.SYNC && commands.isEmpty()) {
                commands.add(portals.get(name).step(0).command());
            }
        }
        return List.of(portals.get(name).step(0).command());
    }

    /** What these could run: in place of each EXECUTE, whatever its statement could be. */
    List<Command> runBy(List<Command> commands) {
        Set<Command> all = Collections.newSetFromMap(new IdentityHashMap<>(4));
        for (Command command : commands) {
            all.addAll(
                    command instanceof Command.Execute execute ? ofStatement(execute.statement()) : List.of(command));
        }
        return all.stream().map(pipeline::resolve).toList();
    }
}
