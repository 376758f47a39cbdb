package io.walnotify.hub.topology;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.walnotify.DatabaseUrl;
import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.RuleTable;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A database other than the topology's own. It goes by both its OID and its name, so it is never taken for a successor with the same name.
 *
 * <p>So that it costs one connection, the one that listens on the primary reports a version of the catalog. Another is open only
 * while there is no such report, or there is something to read.
 */
public final class OtherCatalog extends Catalog {
    /** Before the slash is what a standby shows alike. A restore brings the rules' rows without a marker, but then their trigger. */
    static final String VERSION = """
            SELECT concat(count(*), ' ', sum(xmin::text::bigint), '/', pg_conf_load_time()) FROM (
                SELECT xmin FROM pg_proc WHERE oid >= 16384 UNION ALL SELECT xmin FROM pg_namespace WHERE starts_with(nspname, 'walnotify')
                UNION ALL SELECT xmin FROM pg_publication UNION ALL SELECT xmin FROM pg_db_role_setting
                UNION ALL SELECT xmin FROM pg_trigger WHERE tgrelid = %s) AS rows""".formatted(RuleTable.OID);

    private static final Logger LOG = LoggerFactory.getLogger(OtherCatalog.class);

    /** However many databases there are, all together are looked at twenty times a second, up to the longest interval. */
    private static final Duration INTERVAL_FOR_EACH = Duration.ofMillis(50);

    private static final Duration LONGEST_INTERVAL = Duration.ofSeconds(10);

    private record Read(String version, NotifyPaths paths) {}

    private record Open(DatabaseUrl host, ServerProbe probe) {}

    private final ServerState.Database database;
    private final Function<DatabaseUrl, ServerProbe> probes;
    private final IntSupplier databases;
    private final Runnable onChange;
    private final Object lock = new Object();

    @GuardedBy("lock")
    private @Nullable Open open;

    private volatile @Nullable String reported;
    private volatile @Nullable Read lastPaths;
    private String refreshed = "";

    /** {@code databases} says how many there are, and {@code onChange} has {@link #refresh} called. */
    public OtherCatalog(
            Topology topology,
            ServerState.Database database,
            Function<DatabaseUrl, ServerProbe> probes,
            IntSupplier databases,
            Runnable onChange) {
        super(topology);
        this.database = database;
        this.probes = probes;
        this.databases = databases;
        this.onChange = onChange;
    }

    @Override
    public ServerState.Database database(ServerState server) {
        return database;
    }

    @Override
    public String subject() {
        return "Database " + Printable.quote(database.name()) + ": ";
    }

    @Override
    public Duration interval() {
        Duration even = INTERVAL_FOR_EACH.multipliedBy(databases.getAsInt());
        return Collections.min(List.of(LONGEST_INTERVAL, Collections.max(List.of(Topology.INTERVAL, even))));
    }

    @Override
    public DatabaseUrl reach(ServerMonitor host, DatabaseUrl url) {
        String name = Printable.quote(database.name());
        ServerProbe.Listed found = host.use(ServerProbe::databases).stream()
                .filter(each -> each.database().oid() == database.oid())
                .findAny()
                .orElseThrow(() -> new WalNotifyException(
                        Kind.UNAVAILABLE,
                        "Database " + name + " has been dropped, or has yet to reach "
                                + host.url().hosts().get(0) + "."));
        if (!found.database().equals(database)) {
            throw new WalNotifyException(Kind.URL, "Database " + name + " has been renamed. Connect again.");
        }
        if (!found.mayConnect()) {
            throw new WalNotifyException(
                    Kind.PRIVILEGE,
                    "The gateway's role may not connect to this database. Run GRANT CONNECT ON DATABASE "
                            + identifier(database.name()) + " TO " + identifier(url.user()) + ".");
        }
        return url.withDatabase(database.name());
    }

    private static String identifier(String name) {
        return Printable.quote(name.replace("\"", "\"\""));
    }

    @Override
    public <T> T use(Function<ServerProbe, T> use) {
        synchronized (lock) {
            DatabaseUrl host = topology.server().url();
            if (open == null || !open.host().equals(host)) {
                close();
                open = new Open(host, probes.apply(reach(topology.server(), host)));
            }
            try {
                return use.apply(open.probe());
            } catch (WalNotifyException e) {
                // By the next connection, the name may be another database's.
                close();
                throw e;
            }
        }
    }

    @Override
    public void sendNotify(Topology.Primary primary, String channel) {
        try (ServerProbe probe = probes.apply(reach(primary.monitor(), primary.url()))) {
            probe.sendNotify(channel);
        }
    }

    @Override
    NotifyPaths readPaths(Topology.Primary primary) {
        String version = reported;
        Read last = lastPaths;
        if (last != null && last.version().equals(version)) {
            return last.paths();
        }
        try (ServerProbe probe = probes.apply(reach(primary.monitor(), primary.url()))) {
            Read now = new Read(probe.catalogVersion(), probe.paths());
            lastPaths = now;
            return now.paths();
        }
    }

    @Override
    public String pingQuery() {
        return VERSION;
    }

    @Override
    public boolean sawVersion(@Nullable String version) {
        boolean changed = !Objects.equals(reported, version);
        if (changed) {
            reported = version;
            onChange.run();
        }
        return changed;
    }

    /** For one thread. */
    @Override
    public void refresh(Runnable readers, BooleanSupplier needsPolling) {
        if (!isKnownUnchanged() || needsPolling.getAsBoolean()) {
            try {
                refreshed = use(ServerProbe::catalogVersion);
            } catch (WalNotifyException e) {
                LOG.debug("The readers report a database that cannot be read", e);
                refreshed = "";
            }
            readers.run();
        }
        if (isKnownUnchanged() && !needsPolling.getAsBoolean()) {
            close();
        }
    }

    private boolean isKnownUnchanged() {
        String version = reported;
        return version != null
                && !refreshed.isEmpty()
                && version.startsWith(refreshed.substring(0, refreshed.indexOf('/') + 1));
    }

    /** The next use connects again. */
    @Override
    public void close() {
        synchronized (lock) {
            if (open != null) {
                open.probe().close();
                open = null;
            }
        }
    }
}
