package io.walnotify.hub.topology;

import io.walnotify.DatabaseUrl;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import java.util.function.Function;

/** The database to which the topology's own connections go. To close it is to close those. */
public final class OwnCatalog extends Catalog {
    public OwnCatalog(Topology topology) {
        super(topology);
    }

    @Override
    public ServerState.Database database(ServerState server) {
        return server.database();
    }

    @Override
    public String subject() {
        return "";
    }

    @Override
    public Duration interval() {
        return Topology.INTERVAL;
    }

    @Override
    public DatabaseUrl reach(ServerMonitor host, DatabaseUrl url) {
        return url;
    }

    @Override
    public <T> T use(Function<ServerProbe, T> use) {
        return topology.server().use(use);
    }

    @Override
    public void sendNotify(Topology.Primary primary, String channel) {
        primary.monitor().tell(probe -> probe.sendNotify(channel));
    }

    @Override
    NotifyPaths readPaths(Topology.Primary primary) {
        return primary.monitor().use(ServerProbe::paths);
    }

    @Override
    public void refresh(Runnable readers, BooleanSupplier needsPolling) {
        readers.run();
    }

    @Override
    public void close() {
        topology.close();
    }
}
