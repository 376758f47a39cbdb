package io.walnotify.gateway.session;

import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.Command.Change;
import io.walnotify.gateway.wire.Cause;
import io.walnotify.gateway.wire.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** The LISTENs and UNLISTENs of the open transaction. They apply in order when it commits, and savepoints undo them. */
final class Transaction {
    private static final int MAX_CHANGES = 200_000;

    private record Savepoint(String name, int changes) {}

    private final Consumer<List<Change>> onCommit;
    private final List<Change> changes = new ArrayList<>();
    private final List<Savepoint> savepoints = new ArrayList<>();
    private boolean failed;

    Transaction(Consumer<List<Change>> onCommit) {
        this.onCommit = onCommit;
    }

    /** A copy on which to try out statements that have not been sent. */
    Transaction fork(Consumer<List<Change>> onForkCommit) {
        Transaction fork = new Transaction(onForkCommit);
        fork.changes.addAll(changes);
        fork.savepoints.addAll(savepoints);
        fork.failed = failed;
        return fork;
    }

    /** Takes a statement that has succeeded. */
    void completed(Command command) {
        if (command instanceof Command.Subscribe subscribe) {
            changes.addAll(subscribe.changes());
            if (changes.size() > MAX_CHANGES) {
                throw new Refusal(
                        Cause.LIMIT_EXCEEDED,
                        "a transaction may hold at most " + MAX_CHANGES + " LISTENs and UNLISTENs");
            }
        } else if (command instanceof Command.Commit) {
            end();
        } else if (command instanceof Command.Rollback) {
            failed = true;
            end();
        } else if (command instanceof Command.Savepoint savepoint) {
            savepoints.add(new Savepoint(savepoint.name(), changes.size()));
        } else if (command instanceof Command.Release release) {
            truncate(savepoints, indexOf(release.name()));
        } else if (command instanceof Command.RollbackTo rollback) {
            int index = indexOf(rollback.name());
            truncate(changes, savepoints.get(index).changes());
            truncate(savepoints, index + 1);
            failed = false;
        }
    }

    void failed() {
        failed = true;
    }

    /** The transaction is over, and has committed unless it had failed. */
    void end() {
        List<Change> committed = failed ? List.of() : List.copyOf(changes);
        changes.clear();
        savepoints.clear();
        failed = false;
        if (!committed.isEmpty()) {
            onCommit.accept(committed);
        }
    }

    /** The latest savepoint of this name. If none is known, the statement fails and what follows it never runs. */
    private int indexOf(String name) {
        for (int i = savepoints.size() - 1; i >= 0; i--) {
            if (savepoints.get(i).name().equals(name)) {
                return i;
            }
        }
        savepoints.add(new Savepoint(name, changes.size()));
        return savepoints.size() - 1;
    }

    private static void truncate(List<?> list, int size) {
        list.subList(size, list.size()).clear();
    }
}
