package io.walnotify.gateway.server;

import io.walnotify.gateway.forward.NotifyForwarder;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.SharedMemory;
import io.walnotify.hub.fanout.FanOutLimits;
import io.walnotify.hub.source.ExtraStreams;
import io.walnotify.hub.topology.ServerState.Database;
import io.walnotify.hub.wiring.FeedOptions;
import io.walnotify.hub.wiring.HubAssembly;
import io.walnotify.hub.wiring.HubIo;
import io.walnotify.hub.wiring.HubShares;
import java.util.function.Consumer;

/** Opens a gateway's databases, and gives each its part of the heap and of the server's slots. */
final class DatabaseFactory implements Databases.Opener {
    private final FeedOptions from;
    private final SessionOptions options;
    private final DatabaseChoice choice;
    private final long maxLag;
    private final SharedMemory log;
    private final SharedMemory history;
    private final ServedDatabase own;
    private final ExtraStreams streams;

    /** {@code onFailure} is told what ends a thread of the gateway's own database. */
    DatabaseFactory(
            FeedOptions from,
            SessionOptions options,
            DatabaseChoice choice,
            long maxLag,
            MemoryShares memory,
            Consumer<Throwable> onFailure) {
        this.from = from;
        this.options = options;
        this.choice = choice;
        this.maxLag = maxLag;
        // A log has the cache of its archive too.
        log = new SharedMemory(
                () -> memory.logBeside(extraStreams() + 2 * choice.logs().size()));
        history = new SharedMemory(memory::history);
        HubShares shares = shares(ExtraStreams.Claim.NONE);
        HubAssembly hub =
                HubAssembly.own(from, shares, HubIo.real(shares.limits().memory()::sharers));
        streams = new ExtraStreams(
                hub.topology(), MemoryShares.extraStreams(Runtime.getRuntime().maxMemory()));
        NotifyForwarder forwarder = options.forwardNotify()
                ? new NotifyForwarder(hub.catalog(), from.hear(), options.notifyViaWal())
                : null;
        String name = from.server().database();
        own = new ServedDatabase(name, hub, forwarder, options.backend(name, Clocks.SYSTEM), onFailure);
        // A name that cannot be used is to stop the start, and not a later session.
        choice.allNamed().forEach(each -> choice.feedOf(new Database(0, each), from));
    }

    private int extraStreams() {
        return streams.count();
    }

    private HubShares shares(ExtraStreams.Claim stream) {
        return new HubShares(new FanOutLimits(maxLag, log.open()), history.open(), stream);
    }

    ServedDatabase own() {
        return own;
    }

    @Override
    public ServedDatabase open(Database database, Consumer<Throwable> onFailure) {
        boolean named = choice.isNamed(database.name());
        HubShares shares = shares(named ? streams.named() : streams.unnamed());
        HubAssembly hub = HubAssembly.other(
                own.hub().topology(),
                database,
                choice.feedOf(database, from),
                named ? HubAssembly.Start.AT_ONCE : HubAssembly.Start.ON_DEMAND,
                shares,
                HubIo.real(shares.limits().memory()::sharers));
        NotifyForwarder forwarder = own.forwarder();
        return new ServedDatabase(
                database.name(),
                hub,
                forwarder == null ? null : forwarder.inDatabase(hub.catalog()),
                options.backend(database.name(), Clocks.SYSTEM),
                onFailure);
    }
}
