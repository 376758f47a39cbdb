package io.walnotify.gateway.listenonly;

import io.walnotify.gateway.net.SessionParameters;
import io.walnotify.gateway.protocol.FrontendMessage;
import io.walnotify.gateway.protocol.FrontendMessage.Target;
import io.walnotify.gateway.sql.LocalStatement;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** A listen-only session's prepared statements and portals, as far as the gateway can answer them. It does no I/O. */
final class PreparedStatements {
    private static final int MAX_ENTRIES = 1000;
    private static final int MAX_FOOTPRINT = 16 << 20;

    /** {@code statement} is null for a text with none. */
    record Entry(@Nullable LocalStatement statement) {
        long footprint() {
            return 192 + (statement == null ? 0 : statement.footprint());
        }
    }

    private record Key(Target target, String name) {}

    private final SessionParameters parameters;
    private final LongConsumer reserve;

    /** The one unused for longest makes room, and its next use is an error that says so. */
    private final Map<Key, Entry> entries = new LinkedHashMap<>(4, 0.75f, true);

    private long footprint;

    PreparedStatements(SessionParameters parameters, LongConsumer reserve) {
        this.parameters = parameters;
        this.reserve = reserve;
    }

    long footprint() {
        return footprint;
    }

    /** Follows what a client prepares on the server, since it may run that once it is detached. */
    void observe(FrontendMessage message) {
        if (message instanceof FrontendMessage.Parse parse) {
            parse(parse);
        } else if (message instanceof FrontendMessage.Close close) {
            close(close);
        }
    }

    /** Null if any of the statements needs a server. */
    @Nullable
    List<LocalStatement> statementsOf(FrontendMessage.Sql sql) {
        return LocalStatement.parse(sql.frame().body(), sql.start(), sql.end(), parameters.dialect(), reserve);
    }

    /** False if the gateway could not answer the statement. */
    boolean parse(FrontendMessage.Parse parse) {
        Key key = new Key(Target.STATEMENT, parse.statement());
        List<LocalStatement> statements = statementsOf(parse);
        remove(key);
        if (statements == null || statements.size() > 1) {
            return false;
        }
        put(key, new Entry(statements.isEmpty() ? null : statements.get(0)));
        return true;
    }

    /** False if there is no such statement. */
    boolean bind(FrontendMessage.Bind bind) {
        Entry statement = find(Target.STATEMENT, bind.statement());
        if (statement != null) {
            put(new Key(Target.PORTAL, bind.portal()), statement);
        }
        return statement != null;
    }

    void close(FrontendMessage.Close close) {
        remove(new Key(close.target(), close.name()));
    }

    @Nullable
    Entry find(Target target, String name) {
        return entries.get(new Key(target, name));
    }

    private void put(Key key, Entry entry) {
        remove(key);
        while (!entries.isEmpty() && (entries.size() == MAX_ENTRIES || footprint > MAX_FOOTPRINT)) {
            remove(entries.keySet().iterator().next());
        }
        entries.put(key, entry);
        footprint += entry.footprint();
    }

    private void remove(Key key) {
        Entry removed = entries.remove(key);
        footprint -= removed == null ? 0 : removed.footprint();
    }
}
