package io.walnotify.gateway.server;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.netty.channel.Channel;
import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.fanout.Hub;
import io.walnotify.hub.topology.ServerProbe;
import io.walnotify.hub.topology.ServerState.Database;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The databases that a gateway has open: its own, those that are named, and each other one for as long as it has sessions. Our
 * connections would keep a database from being dropped, renamed or copied, so they go with its last session. Any thread may use it.
 */
final class Databases {
    static final Duration NAMES_INTERVAL = Duration.ofSeconds(2);

    private static final Logger LOG = LoggerFactory.getLogger(Databases.class);

    /**
     * A database in which nobody has listened stays open this long, for clients that connect for each query. The server waits five
     * seconds for a connection to go, but not at all for a slot.
     */
    private static final Duration LINGER = Duration.ofSeconds(2);

    /** Opens a database, which is then started. */
    @FunctionalInterface
    interface Opener {
        ServedDatabase open(Database database, Consumer<Throwable> onFailure);
    }

    /** A session's place in a database, or why it has none. */
    sealed interface Entry {
        /** {@code leave} may be run more than once. */
        record Served(ServedDatabase database, Runnable leave) implements Entry {}

        /** The hub serves nobody. */
        record Refused(Hub hub, String cause) implements Entry {}
    }

    private static final class Open {
        final ServedDatabase served;
        final Set<Channel> sessions = new HashSet<>();
        long entries;

        Open(ServedDatabase served) {
            this.served = served;
        }
    }

    private final ServedDatabase own;
    private final DatabaseChoice choice;
    private final Opener opener;
    private final Entry notNamed = refusal("The gateway serves LISTEN only in the databases that --databases names.");
    private final Entry tooMany;
    private final Object lock = new Object();

    @GuardedBy("lock")
    private final Map<Database, Open> open = new LinkedHashMap<>();

    @GuardedBy("lock")
    private boolean closed;

    private Set<String> missing = Set.of();

    Databases(ServedDatabase own, DatabaseChoice choice, Opener opener) {
        this.own = own;
        this.choice = choice;
        this.opener = opener;
        tooMany = refusal("The gateway had " + choice.limit()
                + " other databases open when this session began, which is --max-databases. Connect again.");
    }

    private static Entry refusal(String cause) {
        return new Entry.Refused(Hub.refusing(cause, Clocks.SYSTEM), cause);
    }

    ServedDatabase own() {
        return own;
    }

    /** Its own comes first. */
    List<ServedDatabase> all() {
        synchronized (lock) {
            return Stream.concat(Stream.of(own), open.values().stream().map(each -> each.served))
                    .toList();
        }
    }

    /** Takes a session that has logged in. */
    Entry enter(Database database, Channel client) {
        if (database.name().equals(own.name())) {
            return new Entry.Served(own, () -> {});
        }
        synchronized (lock) {
            boolean named = choice.isNamed(database.name());
            if (!named && !choice.named().isEmpty()) {
                return notNamed;
            }
            if (!named
                    && !open.containsKey(database)
                    && open.keySet().stream()
                                    .filter(each -> !choice.isNamed(each.name()))
                                    .count()
                            >= choice.limit()) {
                return tooMany;
            }
            Open entered = opened(database);
            entered.sessions.add(client);
            entered.entries++;
            return new Entry.Served(entered.served, () -> leave(database, entered, client));
        }
    }

    @GuardedBy("lock")
    private Open opened(Database database) {
        if (closed) {
            throw new Refusal(Cause.SHUTDOWN, Gateway.SHUTTING_DOWN);
        }
        return open.computeIfAbsent(database, first -> {
            ServedDatabase served = opener.open(database, cause -> fail(database, cause));
            served.start();
            return new Open(served);
        });
    }

    private void leave(Database database, Open left, Channel client) {
        long delay = left.served.hub().isWanted() ? 0 : LINGER.toMillis();
        synchronized (lock) {
            if (left.sessions.remove(client) && left.sessions.isEmpty() && !choice.isNamed(database.name())) {
                long entries = left.entries;

                client.eventLoop().schedule(() -> closeIfUnused(database, left, entries), delay, TimeUnit.MILLISECONDS);
            }
        }
    }

    private void closeIfUnused(Database database, Open left, long entries) {
        synchronized (lock) {
            if (left.entries == entries && open.remove(database, left)) {
                left.served.stop();
            }
        }
    }

    /** The other databases go on, and this one is opened anew for its next session. */
    private void fail(Database database, Throwable cause) {
        LOG.error("A thread for database {} has failed", Printable.quote(database.name()), cause);
        end(database, new Refusal(Cause.INTERNAL_ERROR, "internal error; the gateway's log has the details"));
    }

    private void end(Database database, Refusal refusal) {
        synchronized (lock) {
            Open ended = open.remove(database);
            if (ended != null) {
                ended.served.stop();
                ended.sessions.forEach(client ->
                        client.eventLoop().execute(() -> client.pipeline().fireUserEventTriggered(refusal)));
            }
        }
    }

    /** Opens the named databases that there are now, and closes those that have been dropped or renamed. For one thread. */
    void followNames() {
        List<Database> present;
        try {
            present = own.hub().topology().server().use(ServerProbe::databases).stream()
                    .map(ServerProbe.Listed::database)
                    .filter(each -> choice.isNamed(each.name()))
                    .toList();
        } catch (WalNotifyException e) {
            LOG.debug("The feed reports a server that is away", e);
            return;
        }
        synchronized (lock) {
            // Behind a pooler, a session may be in a database that has yet to reach the standby.
            open.entrySet().stream()
                    .filter(each -> choice.isNamed(each.getKey().name())
                            && !present.contains(each.getKey())
                            && each.getValue().sessions.isEmpty())
                    .map(Map.Entry::getKey)
                    .toList()
                    .forEach(gone -> requireNonNull(open.remove(gone)).served.stop());
            for (Database each : closed ? List.<Database>of() : present) {
                if (!each.name().equals(own.name())) {
                    opened(each);
                }
            }
        }
        Set<String> absent = choice.allNamed();
        present.forEach(each -> absent.remove(each.name()));
        absent.stream()
                .filter(name -> !missing.contains(name))
                .forEach(name -> LOG.warn(
                        "There is no database {}. It is served as soon as there is one", Printable.quote(name)));
        missing = absent;
    }

    /** Completes when every database's connections are closed. */
    CompletableFuture<?> close() {
        synchronized (lock) {
            closed = true;
            CompletableFuture<?>[] stopping =
                    all().stream().map(ServedDatabase::stop).toArray(CompletableFuture<?>[]::new);
            open.clear();
            return CompletableFuture.allOf(stopping);
        }
    }
}
