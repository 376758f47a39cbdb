package io.walnotify.gateway.server;

import io.walnotify.WalNotifyException;
import io.walnotify.hub.topology.Catalog;
import io.walnotify.hub.topology.SideConnection;
import java.util.Set;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The names of the database's functions that may run LISTEN, by their text. One thread checks, and any may ask. */
final class ListeningFunctions implements Supplier<Set<String>> {

    private static final Logger LOG = LoggerFactory.getLogger(ListeningFunctions.class);
    private static final String VERSION =
            "SELECT concat(count(*), ' ', sum(xmin::text::bigint)) FROM pg_proc WHERE oid >= 16384";
    private static final String NAMES = """
        WITH RECURSIVE found (name) AS (
            SELECT lower(proname) FROM pg_proc WHERE oid >= 16384 AND prosrc ~* '[[:<:]]listen[[:>:]]'
            UNION SELECT lower(proname) FROM found, pg_proc WHERE oid >= 16384 AND strpos(lower(prosrc), name) > 0)
        SELECT ARRAY(SELECT name FROM found LIMIT 32)""";

    private final Catalog catalog;
    private String version = "";
    private volatile Set<String> names = Set.of();

    ListeningFunctions(Catalog catalog) {
        this.catalog = catalog;
    }

    private <T> T ask(String sql, SideConnection.Row<T> reader) {
        return catalog.use(
                probe -> probe.query("read the functions of", open -> SideConnection.row(open, sql, reader)));
    }

    void check() {
        try {
            String now = ask(VERSION, row -> row.getString(1));
            if (!now.equals(version)) {
                names = ask(NAMES, row -> Set.of((String[]) row.getArray(1).getArray()));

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
