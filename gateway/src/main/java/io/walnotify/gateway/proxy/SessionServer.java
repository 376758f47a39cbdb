package io.walnotify.gateway.proxy;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.hub.topology.ServerIdentity;
import io.walnotify.reader.StartTime;
import java.time.Instant;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The query that identifies a session's server, and what its answer means. */
final class SessionServer {
    private static final String WITH_CLUSTER = """
            SELECT pg_catalog.concat_ws(' ', %s, pg_catalog.pg_is_in_recovery(), system_identifier,
                pg_catalog.encode(pg_catalog.convert_to(pg_catalog.current_database(), 'UTF8'), 'hex'))
            FROM pg_catalog.pg_control_system()""".formatted(StartTime.SQL);

    private SessionServer() {}

    static byte[] query(boolean withCluster) {
        return (withCluster ? WITH_CLUSTER : "SELECT " + StartTime.SQL).getBytes(US_ASCII);
    }

    /** Tests a feed's server. {@code feedDatabase} is null if the query did not ask for the cluster. */
    static Predicate<ServerIdentity> showsAllOf(String answer, @Nullable String feedDatabase) {
        String[] fields = answer.split(" ", -1);
        Instant startTime = StartTime.parse(fields[0]);
        if (feedDatabase == null) {
            return feed -> feed.startTime().equals(startTime);
        }
        boolean primary = fields[1].equals("f");
        long systemId = Long.parseLong(fields[2]);
        boolean sameDatabase = Arrays.equals(HexFormat.of().parseHex(fields[3]), feedDatabase.getBytes(UTF_8));
        return feed -> sameDatabase
                && feed.systemId() == systemId
                && (primary || feed.startTime().equals(startTime));
    }
}
