package io.walnotify.gateway.listenonly;

import io.walnotify.gateway.net.SessionParameters;
import io.walnotify.gateway.protocol.BindValues;
import io.walnotify.gateway.protocol.FrontendMessage;
import io.walnotify.gateway.protocol.FrontendMessage.Target;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.Expression;
import io.walnotify.gateway.sql.Script;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A listen-only session's prepared statements and portals, as far as the gateway can answer them. It does no I/O. */
final class PreparedStatements {
    private static final int MAX_ENTRIES = 1000;
    private static final int MAX_FOOTPRINT = 16 << 20;

    private static final int STATEMENT_FOOTPRINT = 400;

    /**
     * A prepared statement, or a portal.
     *
     * @param statement null for a text with none
     */
    record Entry(Command.@Nullable Local statement, List<Integer> parameterTypes, BindValues bound, long footprint) {}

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
    List<Command.Local> statementsOf(FrontendMessage.Sql sql) {
        return Script.parse(
                        sql.frame().body(),
                        sql.start(),
                        sql.end(),
                        parameters.dialect(),
                        Script.Purpose.ANSWER,
                        reserve)
                .answerable();
    }

    /** False if the gateway could not answer the statement. */
    boolean parse(FrontendMessage.Parse parse) {
        Key key = new Key(Target.STATEMENT, parse.statement());
        List<Command.Local> statements = statementsOf(parse);
        remove(key);
        if (statements == null || statements.size() > 1) {
            return false;
        }
        Command.Local statement = statements.isEmpty() ? null : statements.get(0);
        long size = 192 + footprintOf(statements, parse.end() - parse.start());
        put(key, new Entry(statement, parameterTypes(parse, statement), BindValues.NONE, size));
        return true;
    }

    /** The heap that statements take, which were parsed from a text of this length. */
    static long footprintOf(List<Command.Local> statements, int length) {
        return 2L * length
                + statements.stream()
                                .mapToLong(statement -> statement instanceof Command.Subscribe subscribe
                                        ? subscribe.changes().size()
                                        : 1)
                                .sum()
                        * STATEMENT_FOOTPRINT;
    }

    /** As the client has declared them, or else text. */
    private static List<Integer> parameterTypes(FrontendMessage.Parse parse, Command.@Nullable Local statement) {
        int used = statement instanceof Command.Select select
                ? select.columns().stream()
                        .mapToInt(column -> column.value().parameters())
                        .max()
                        .orElse(0)
                : 0;
        Message.Reader fields = parse.frame().read();
        fields.skipString();
        fields.skipString();
        int declared = fields.int16();
        return IntStream.range(0, used)
                .map(index -> index < declared ? fields.int32() : 0)
                .mapToObj(oid -> oid == 0 ? Expression.Type.TEXT.oid : oid)
                .toList();
    }

    void bind(FrontendMessage.Bind bind) {
        Entry prepared = require(Target.STATEMENT, bind.statement());
        BindValues values = BindValues.of(bind.frame());
        if (values == null) {
            throw StatementError.unanswerable();
        }
        long size = prepared.footprint() + values.footprint();
        put(
                new Key(Target.PORTAL, bind.portal()),
                new Entry(prepared.statement(), prepared.parameterTypes(), values, size));
    }

    void close(FrontendMessage.Close close) {
        remove(new Key(close.target(), close.name()));
    }

    /** Null if it is not known. */
    @Nullable
    List<Command.Local> statement(String name) {
        Entry entry = entries.get(new Key(Target.STATEMENT, name));
        return entry == null || entry.statement() == null ? null : List.of(entry.statement());
    }

    Entry require(Target target, String name) {
        Entry entry = entries.get(new Key(target, name));
        if (entry == null) {
            throw StatementError.unanswerable();
        }
        return entry;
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
