package io.walnotify.gateway.session;

import io.walnotify.gateway.sql.LocalStatement;
import io.walnotify.gateway.wire.Frontend;
import io.walnotify.gateway.wire.Message;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A listen-only session's prepared statements and portals, as far as the gateway can answer them. It does no I/O. */
final class Prepared {
    private static final int MAX_ENTRIES = 1000;
    private static final int MAX_TEXT = 1 << 20;

    /** {@code statement} is null for a text with none. */
    record Entry(@Nullable LocalStatement statement, int size) {}

    private final Parameters parameters;

    /** By kind and name. The one unused for longest makes room, and its next use is an error that says so. */
    private final Map<String, Entry> entries = new LinkedHashMap<>(4, 0.75f, true);

    private long size;

    Prepared(Parameters parameters) {
        this.parameters = parameters;
    }

    /** Follows what a client prepares on the server, since it may run that after its release. */
    void observe(Message message) {
        if (message.type() == Frontend.PARSE) {
            parse(message);
        } else if (message.type() == Frontend.CLOSE) {
            close(message);
        }
    }

    /** False if the gateway could not answer the statement. */
    boolean parse(Message parse) {
        Message.Reader fields = parse.read();
        String key = Frontend.STATEMENT + fields.raw();
        int start = fields.position();
        List<LocalStatement> statements =
                LocalStatement.parse(parse.body(), start, fields.skipString(), parameters.dialect());
        remove(key);
        if (statements == null || statements.size() > 1) {
            return false;
        }
        put(key, new Entry(statements.isEmpty() ? null : statements.get(0), parse.length()));
        return true;
    }

    /** False if there is no such statement. */
    boolean bind(Message bind) {
        Message.Reader fields = bind.read();
        String key = Frontend.PORTAL + fields.raw();
        Entry statement = find(Frontend.STATEMENT, fields.raw());
        if (statement != null) {
            put(key, new Entry(statement.statement(), statement.size() + key.length()));
        }
        return statement != null;
    }

    void close(Message close) {
        remove(close.read().raw());
    }

    @Nullable
    Entry find(char kind, String name) {
        return entries.get(kind + name);
    }

    private void put(String key, Entry entry) {
        remove(key);
        while (!entries.isEmpty() && (entries.size() == MAX_ENTRIES || size > MAX_TEXT)) {
            remove(entries.keySet().iterator().next());
        }
        entries.put(key, entry);
        size += entry.size();
    }

    private void remove(String key) {
        Entry removed = entries.remove(key);
        size -= removed == null ? 0 : removed.size();
    }
}
