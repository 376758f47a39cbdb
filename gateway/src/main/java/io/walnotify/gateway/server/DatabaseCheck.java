package io.walnotify.gateway.server;

import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.net.Session;
import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.Frontend;
import io.walnotify.gateway.protocol.FrontendMessage;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.MessageLimits;
import io.walnotify.hub.topology.ServerState.Database;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Asks a session's server which database it is in, before the client's first request. The name that the client has given does not say
 * so: a pooler has aliases, and a name can pass to another database.
 */
final class DatabaseCheck implements Session {
    private static final String QUERY = """
            SELECT pg_catalog.concat_ws(' ', oid, pg_catalog.to_regnamespace('walnotify_forward') IS NOT NULL, %s)
            FROM pg_catalog.pg_database WHERE datname OPERATOR(pg_catalog.=) pg_catalog.current_database()""".formatted(Database.hexOf("datname"));

    /** So that a first request which calls a function is not overlooked, the session waits this long for the gateway to read those. */
    private static final Duration LONGEST_FOR_CATALOG = Duration.ofSeconds(5);

    /** Whether a database has the functions that NOTIFY can be rewritten to. */
    enum Schema {
        INSTALLED,
        MISSING
    }

    /** Makes the session that follows. */
    interface Next {
        Session in(Databases.Entry database, Schema schema);

        /** For a server that has refused the question. */
        Session inUnknownDatabase();
    }

    private final ConnectionPair connection;
    private final Databases databases;
    private final Next next;
    private String @Nullable [] answer;
    private boolean answered;
    private Databases.@Nullable Entry entry;

    DatabaseCheck(ConnectionPair connection, Databases databases, Next next) {
        this.connection = connection;
        this.databases = databases;
        this.next = next;
        connection.toServer(Message.of(Frontend.QUERY).raw(QUERY).build());
    }

    @Override
    public int wantedFromClient(char type, int length) {
        throw new IllegalStateException("the client is not read during the check");
    }

    @Override
    public boolean pausesClient() {
        return true;
    }

    @Override
    public int wantedFromServer(char type, int length) {
        return MessageLimits.ofReport(length);
    }

    @Override
    public boolean fromClient(FrontendMessage message) {
        return false;
    }

    @Override
    public void fromServer(BackendMessage message) {
        if (message instanceof BackendMessage.DataRow row) {
            answer = row.onlyColumn().split(" ", -1);
        } else if (message instanceof BackendMessage.ParameterStatus status) {
            connection.toClient(connection.parameters().observe(status));
        } else if (message instanceof BackendMessage.ErrorResponse error && error.fatal()) {
            connection.toClient(error.frame());
        } else if (message instanceof BackendMessage.ReadyForQuery && !answered) {
            answered = true;
            goOn();
        }
    }

    private void goOn() {
        if (answer == null) {
            connection.enter(next.inUnknownDatabase());
            return;
        }
        Schema schema = answer[1].equals("t") ? Schema.INSTALLED : Schema.MISSING;
        Database database = Database.ofHex(Long.parseLong(answer[0]), answer[2]);
        Databases.Entry entered = databases.enter(database, connection.client());
        entry = entered;
        Runnable handOver = () -> connection.enter(next.in(entered, schema));
        if (entered instanceof Databases.Entry.Served served
                && !served.database().hub().catalogRead().isDone()) {
            connection.later().when(served.database().hub().catalogRead(), LONGEST_FOR_CATALOG, handOver);
        } else {
            handOver.run();
        }
    }

    @Override
    public void end() {
        if (entry instanceof Databases.Entry.Served served) {
            served.leave().run();
        }
    }
}
