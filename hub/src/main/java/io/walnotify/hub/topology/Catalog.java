package io.walnotify.hub.topology;

import io.walnotify.DatabaseUrl;
import java.time.Duration;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One database of the {@link Topology}'s cluster: the way to it, and what its catalog shows. Any thread may use it. */
public abstract sealed class Catalog implements AutoCloseable permits OwnCatalog, OtherCatalog {
    final Topology topology;
    private volatile @Nullable NotifyPaths paths;
    private volatile Runnable onPaths = () -> {};

    Catalog(Topology topology) {
        this.topology = topology;
    }

    public final Topology topology() {
        return topology;
    }

    /** Which database it is, while the topology's connection shows this. */
    public abstract ServerState.Database database(ServerState server);

    /** What its lines in the log start with. */
    public abstract String subject();

    /** How often an idle database is looked at. */
    public abstract Duration interval();

    /** Turns a URL of the monitor's host into one of this database. It throws if that would not lead there. */
    public abstract DatabaseUrl reach(ServerMonitor host, DatabaseUrl url);

    /** Uses a connection to it on the clients' server. */
    public abstract <T> T use(Function<ServerProbe, T> use);

    /** Sends a stock notification without a payload. */
    public abstract void sendNotify(Topology.Primary primary, String channel);

    abstract NotifyPaths readPaths(Topology.Primary primary);

    /** What the connection that listens on the primary is to run at each interval. */
    public String pingQuery() {
        return "";
    }

    /** Takes the last answer to that, or null while there is no such connection. True if the catalog has changed. */
    public boolean sawVersion(@Nullable String version) {
        return false;
    }

    /** Runs what reads the catalog, unless that is known to be unchanged and nothing else calls for it. */
    public abstract void refresh(Runnable readers, BooleanSupplier needsPolling);

    /** Asks a primary how notifications can be sent there. */
    public final NotifyPaths askPaths(Topology.Primary primary) {
        NotifyPaths before = paths;
        NotifyPaths now = readPaths(primary);
        paths = now;
        if (!now.equals(before)) {
            onPaths.run();
        }
        return now;
    }

    /** The last such answer, if there has been one. */
    public final Optional<NotifyPaths> lastPaths() {
        return Optional.ofNullable(paths);
    }

    /** For when nobody will ask for a while. */
    public final void forgetPaths() {
        paths = null;
    }

    public final void onNewPaths(Runnable action) {
        onPaths = action;
    }

    @Override
    public abstract void close();
}
