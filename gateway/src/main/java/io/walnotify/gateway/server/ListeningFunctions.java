package io.walnotify.gateway.server;

import io.walnotify.WalNotifyException;
import io.walnotify.hub.topology.ServerMonitor;
import io.walnotify.hub.topology.SideConnection;
import java.time.Duration;
import java.util.Set;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The names of the database's functions that may run LISTEN, by their text. One thread checks, and any may ask. */
final class ListeningFunctions implements Supplier<Set<String>> {
    static final Duration INTERVAL = Duration.ofSeconds(1);

    private static final Logger LOG = LoggerFactory.getLogger(ListeningFunctions.class);
    private static final String VERSION =
            "SELECT concat(count(*), ' ', sum(xmin::text::bigint)) FROM pg_proc WHERE oid >= 16384";
    private static final String NAMES = """
        WITH RECURSIVE found (name) AS (
            SELECT lower(proname) FROM pg_proc WHERE oid >= 16384 AND prosrc ~* '[[:<:]]listen[[:>:]]'
            UNION SELECT lower(proname) FROM found, pg_proc WHERE oid >= 16384 AND strpos(lower(prosrc), name) > 0)
        SELECT ARRAY(SELECT name FROM found LIMIT 32)""";

    private final ServerMonitor server;
    private String version = "";
    private volatile Set<String> names = Set.of();

    ListeningFunctions(ServerMonitor server) {
        this.server = server;
    }

    void check() {
        try {
            String now = server.query(
                    "read the functions of", open -> SideConnection.row(open, VERSION, row -> row.getString(1)));
            if (!now.equals(version)) {
                names = server.query(
                        "read the functions of",
                        open -> SideConnection.row(
                                open,
                                NAMES,
                                row -> Set.of((String[]) row.getArray(1).getArray())));
                version = now;
            }
        } catch (WalNotifyException e) {
            LOG.debug("The feed reports a server that is away", e);
        }
    }

    @Override
    public Set<String> get() {
        return names;
    }
}
