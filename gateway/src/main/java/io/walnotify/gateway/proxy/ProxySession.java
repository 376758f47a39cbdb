package io.walnotify.gateway.proxy;

import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.net.Session;
import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.FrontendMessage;
import io.walnotify.gateway.sql.ListenSettings;
import io.walnotify.hub.fanout.Hub;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A session that has logged in, and listens through its database's hub.
 *
 * <p>A standby accepts UNLISTEN. So where the client writes LISTEN, the {@link RequestSender} sends UNLISTEN, and the
 * {@link ResponseInterpreter} changes the tag back. The server thus does the syntax check, the notices, the
 * aborted-transaction error and the extended protocol's bookkeeping. From the tags and ReadyForQuery, the
 * {@link Transaction} learns which LISTENs committed. Notifications go out only between transactions, as the server's
 * own do.
 */
public final class ProxySession implements Session {
    /** What a backend would lose. The gateway has taken a session's channels over, unless it has yet to find them. */
    private static final String HOLDS_STATE = """
        SELECT 1 WHERE EXISTS (SELECT FROM pg_catalog.pg_locks WHERE locktype OPERATOR(pg_catalog.=) 'advisory'
                                   AND pid OPERATOR(pg_catalog.=) pg_catalog.pg_backend_pid())
            OR EXISTS (SELECT FROM pg_catalog.pg_depend WHERE refclassid OPERATOR(pg_catalog.=) 'pg_catalog.pg_namespace'::pg_catalog.regclass
                           AND refobjid OPERATOR(pg_catalog.=) pg_catalog.pg_my_temp_schema())
            OR EXISTS (SELECT FROM pg_catalog.pg_cursors WHERE is_holdable)
            OR EXISTS (SELECT FROM pg_catalog.pg_prepared_statements WHERE from_sql)
            OR EXISTS (SELECT FROM pg_catalog.pg_listening_channels())""";

    private final ConnectionPair connection;
    private final Pipeline pipeline = new Pipeline();
    private final Listening listening;
    private final RequestSender requests;
    private final ResponseInterpreter responses;
    private final BackgroundQueries background;
    private final ServerChannels serverChannels;
    private final SessionCheck check;
    private final ReadyHold hold;
    private final RequestWatch watch;
    private final @Nullable NotifyCollector collector;

    public ProxySession(
            ConnectionPair connection, Hub hub, ProxyOptions options, String role, ListenSettings settings) {
        this.connection = connection;
        listening = new Listening(connection, hub, role, settings, options.cancellations());
        background = new BackgroundQueries(connection, pipeline, listening.subscription());
        check = new SessionCheck(connection, options.backend(), listening, background);
        HiddenListens hidden = new HiddenListens(connection.parameters(), options, listening, background, check);
        hold = new ReadyHold(connection, listening, hidden);
        watch = new RequestWatch(pipeline, listening, check, hidden, hold, options.backend());
        requests = new RequestSender(connection, options, pipeline, listening, background, watch);
        serverChannels = new ServerChannels(connection, options, listening, background);
        responses = new ResponseInterpreter(connection, pipeline, listening, background, serverChannels, hold);

        collector = options.routeOn(connection.parameters()) instanceof NotifyRoute.Primary primary
                ? new NotifyCollector(connection, pipeline, listening, responses, primary.forwarder())
                : null;
    }

    /** Call it before the client's first request, which then waits for the answer. See {@link SessionCheck}. */
    public void checkServer() {
        check.atLogin();
    }

    @Override
    public int wantedFromClient(char type, int length) {
        return requests.wanted(type, length);
    }

    @Override
    public int wantedFromServer(char type, int length) {
        return collector == null ? responses.wanted(type, length) : collector.wanted(type, length);
    }

    @Override
    public boolean fromClient(FrontendMessage message) {
        if (isIdle() && !(message instanceof FrontendMessage.Terminate)) {
            listening.requestArrived();
        }
        return !hold.isHolding() && requests.offer(message);
    }

    @Override
    public void fromServer(BackendMessage message) {
        if (collector == null) {
            responses.take(message);
        } else {
            collector.take(message);
        }
    }

    @Override
    public boolean pausesServer() {
        return hold.pausesServer() || (collector != null && collector.isCommitting());
    }

    @Override
    public boolean mayBeAbandoned() {
        return listening.gate().hasWaitedLong();
    }

    @Override
    public void mayWrite() {
        if (hold.release()) {
            connection.later().wake();
        }
        // The request that waits may have come behind others, such as a driver's Close, which are with the server
        // already.
        boolean beforeTransaction = listening.gate().isCatchingUp() && pipeline.couldBeIdle();
        if (hold.isHolding() || !(pipeline.seemsIdle() || beforeTransaction)) {
            listening.followHub();
            return;
        }
        if (beforeTransaction) {
            listening.subscription().betweenTransactions();
        }
        listening.deliver();
        if (pipeline.isIdle() && connection.canInterjectToServer()) {
            check.whileIdle();
        }
        if (pipeline.isIdle() && connection.canInterjectToServer()) {
            serverChannels.whileIdle();
        }
    }

    @Override
    public long footprint() {
        return pipeline.footprint() + listening.footprint() + background.footprint() + serverChannels.footprint();
    }

    @Override
    public void end() {
        leaveServer();
        listening.close();
    }

    /** For when the server connection has gone. */
    public void leaveServer() {
        background.cancelDeadline();
        check.end();
    }

    public Listening listening() {
        return listening;
    }

    @Override
    public boolean drain() {
        return listening.drain();
    }

    @Override
    public boolean isIdle() {
        return pipeline.isIdle() && !hold.isHolding();
    }

    /** Whether a statement has run, since {@link #askForState}, that could have left something on the backend. */
    public boolean mayHoldState() {
        return watch.mayHoldState();
    }

    /** Finds out whether the idle session's backend has something that the client may rely on. It also brings the settings up to date. */
    public void askForState(Consumer<Boolean> then) {
        watch.stateChecked();
        check.refresh(() -> background.run(
                List.of(HOLDS_STATE),
                rows -> then.accept(rows.map(found -> !found.isEmpty()).orElse(true))));
    }

    /** Whether the session is known to have reached the feed's database, or another. */
    public boolean isChecked() {
        return check.isAnswered();
    }
}
