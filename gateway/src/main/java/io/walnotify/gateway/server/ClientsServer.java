package io.walnotify.gateway.server;

import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Future;
import io.walnotify.DatabaseUrl;
import io.walnotify.gateway.net.ServerConnector;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.source.Pause;
import io.walnotify.hub.topology.HostChoice;
import io.walnotify.hub.topology.JdbcProbe;
import io.walnotify.hub.topology.Topology;
import io.walnotify.hub.wiring.Job;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Where clients' connections go, and whether that accepts any if it is not the feed's server. */
final class ClientsServer implements Supplier<ServerConnector>, AutoCloseable {
    private static final Duration PING_INTERVAL = Duration.ofSeconds(2);

    private final DatabaseUrl url;
    private final @Nullable HostChoice hosts;
    private final Supplier<ServerConnector> connector;
    private volatile boolean reachable = true;

    /** {@code server} is null for the feed's. */
    ClientsServer(@Nullable DatabaseUrl server, DatabaseUrl feed, Topology topology) {
        url = server == null ? feed : server.withDefaultsFrom(feed);
        hosts = server == null ? null : new HostChoice(url, JdbcProbe::new, Clocks.SYSTEM);
        connector = hosts == null
                ? ServerConnector.following(url, topology::serverUrl, "--db")
                : ServerConnector.following(url, hosts::url, "--server");
    }

    List<Job> jobs(EventLoop loop) {
        if (hosts == null) {
            return List.of();
        }
        Job ping = new Job("clients-ping", timeout -> ping(loop), new Semaphore(0));
        return url.hosts().size() == 1
                ? List.of(ping)
                : List.of(ping, Job.every(Topology.INTERVAL, "clients-monitor", hosts::check));
    }

    /** It does not log in, since a pooler may not know the feed's role. */
    private Pause ping(EventLoop loop) throws InterruptedException {
        Future<Channel> connecting = get().connect(loop).await();
        reachable = connecting.isSuccess();
        if (reachable) {
            connecting.getNow().close();
        }
        return new Pause.For(PING_INTERVAL);
    }

    /** The name that clients ask for. */
    String database() {
        return url.database();
    }

    boolean isReachable() {
        return reachable;
    }

    @Override
    public ServerConnector get() {
        return connector.get();
    }

    @Override
    public void close() {
        if (hosts != null) {
            hosts.monitor().close();
        }
    }
}
