package io.walnotify.gateway.proxy;

import static java.util.Objects.requireNonNull;

import io.walnotify.gateway.forward.Outgoing;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.Command.Change;
import io.walnotify.gateway.sql.ListenSettings;
import io.walnotify.gateway.sql.Settings;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** The LISTENs, UNLISTENs, settings and forwarded notifications of the open transaction. They apply in order when it commits, and savepoints undo them. */
public final class Transaction {
    static final int MAX_CHANGES = 200_000;

    /** What a change or a savepoint takes of the heap, with its name. */
    private static final int ITEM_FOOTPRINT = 128;

    /** The longest value of a setting, in characters. */
    public static final int LONGEST_SETTING = 1024;

    /** How long a value counts that has been read from the server. */
    enum Scope {
        DEFAULT,
        SESSION,
        TRANSACTION
    }

    private record Savepoint(String name, int changes, int notifications, Settings current, Settings afterCommit) {}

    private final Consumer<List<Change>> onCommit;
    private final List<Change> changes = new ArrayList<>();
    private final List<Savepoint> savepoints = new ArrayList<>();
    private List<Outgoing> notifications = new ArrayList<>();
    private long notificationBytes;
    private boolean failed;

    private ListenSettings defaults;
    private Settings committed;
    private Settings current;

    /** As {@link #current}, less what SET LOCAL has done. */
    private Settings afterCommit;

    /** {@code defaults} are the settings of the session's start. */
    Transaction(ListenSettings defaults, Consumer<List<Change>> onCommit) {
        this.defaults = defaults;
        committed = new Settings(defaults, Map.of());
        current = committed;
        afterCommit = committed;
        this.onCommit = onCommit;
    }

    /** A copy on which to try out statements that have not been sent. */
    Transaction fork(Consumer<List<Change>> onForkCommit) {
        Transaction fork = new Transaction(defaults, onForkCommit);
        fork.committed = committed;
        fork.current = current;
        fork.afterCommit = afterCommit;
        fork.changes.addAll(changes);
        fork.savepoints.addAll(savepoints);
        fork.failed = failed;
        return fork;
    }

    long footprint() {
        int settings = committed.others().size()
                + current.others().size()
                + afterCommit.others().size();
        return (long) ITEM_FOOTPRINT * (changes.size() + savepoints.size())
                + notificationBytes
                + 2L * LONGEST_SETTING * settings;
    }

    /** Takes values that a role's setting or a function has given, unseen by the gateway. */
    void adopt(ListenSettings values, Scope scope) {
        current = new Settings(values, current.others());
        if (scope != Scope.TRANSACTION) {
            committed = current;
            afterCommit = current;
        }
        defaults = scope == Scope.DEFAULT ? values : defaults;
    }

    /** What the next statement sees. */
    public ListenSettings settings() {
        return current.listening();
    }

    /** The rest of what it sees, by name, if the session has no server to keep that. */
    public Map<String, String> otherSettings() {
        return current.others();
    }

    ListenSettings committedSettings() {
        return committed.listening();
    }

    public void add(Outgoing notification) {
        notifications.add(notification);
        notificationBytes += notification.footprint();
    }

    /** Whether a commit has to wait for the primary. */
    public boolean hasNotifications() {
        return !failed && !notifications.isEmpty();
    }

    /** Hands the notifications over for the commit. They count towards the footprint until the transaction ends. */
    List<Outgoing> takeNotifications() {
        List<Outgoing> taken = notifications;
        notifications = new ArrayList<>();
        return taken;
    }

    /** Takes a statement that has succeeded. False if it names a savepoint that is not known, so that it cannot have. */
    public boolean completed(Command command) {
        if (command instanceof Command.Subscribe subscribe) {
            for (Change change : subscribe.changes()) {
                changes.add(
                        !change.listen() || settings().equals(ListenSettings.DEFAULT)
                                ? change
                                : new Change(
                                        true,
                                        settings().keyOf(requireNonNull(change.channel())),
                                        settings().resume()));
            }
            if (changes.size() > MAX_CHANGES) {
                throw new Refusal(
                        Cause.LIMIT_EXCEEDED,
                        "a transaction may hold at most " + MAX_CHANGES + " LISTENs and UNLISTENs");
            }
        } else if (command instanceof Command.Assign assign) {
            current = current.with(assign, defaults);
            afterCommit = assign.local() ? afterCommit : afterCommit.with(assign, defaults);
        } else if (command instanceof Command.Commit) {
            end();
        } else if (command instanceof Command.Rollback) {
            failed = true;
            end();
        } else if (command instanceof Command.Savepoint savepoint) {
            savepoints.add(new Savepoint(savepoint.name(), changes.size(), notifications.size(), current, afterCommit));
        } else if (command instanceof Command.Release release) {
            int index = indexOf(release.name());
            if (index < 0) {
                return false;
            }
            truncate(savepoints, index);
        } else if (command instanceof Command.RollbackTo rollback) {
            failed = false;
            int index = indexOf(rollback.name());
            if (index < 0) {
                return false;
            }
            truncate(changes, savepoints.get(index).changes());
            while (notifications.size() > savepoints.get(index).notifications()) {
                notificationBytes -=
                        notifications.remove(notifications.size() - 1).footprint();
            }
            current = savepoints.get(index).current();
            afterCommit = savepoints.get(index).afterCommit();
            truncate(savepoints, index + 1);
        }
        return true;
    }

    public void failed() {
        failed = true;
    }

    /** The transaction is over, and has committed unless it had failed. */
    void end() {
        if (hasNotifications()) {
            throw new IllegalStateException("A transaction has committed before its notifications were forwarded");
        }
        notifications.clear();
        notificationBytes = 0;
        List<Change> applied = failed ? List.of() : List.copyOf(changes);
        committed = failed ? committed : afterCommit;
        current = committed;
        afterCommit = committed;
        changes.clear();
        savepoints.clear();
        failed = false;
        if (!applied.isEmpty()) {
            onCommit.accept(applied);
        }
    }

    /** The latest savepoint of this name, or -1. */
    private int indexOf(String name) {
        int index = savepoints.size() - 1;
        while (index >= 0 && !savepoints.get(index).name().equals(name)) {
            index--;
        }
        return index;
    }

    private static void truncate(List<?> list, int size) {
        list.subList(size, list.size()).clear();
    }
}
