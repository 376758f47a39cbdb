package io.walnotify.gateway.proxy;

import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.net.Session;
import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.FrontendMessage;
import io.walnotify.gateway.sql.ListenSettings;
import io.walnotify.hub.fanout.Hub;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A session that has logged in to the feed's database.
 *
 * <p>A standby accepts UNLISTEN. So where the client writes LISTEN, the {@link RequestSender} sends UNLISTEN, and the
 * {@link ResponseInterpreter} changes the tag back. The server thus does the syntax check, the notices, the
 * aborted-transaction error and the extended protocol's bookkeeping. From the tags and ReadyForQuery, the
 * {@link Transaction} learns which LISTENs committed. Notifications go out only between transactions, as the server's
 * own do.
 */
public final class ProxySession implements Session {
    private static final Logger LOG = LoggerFactory.getLogger(ProxySession.class);

    private final ConnectionPair connection;
    private final Pipeline pipeline = new Pipeline();
    private final Listening listening;
    private final RequestSender requests;
    private final ResponseInterpreter responses;
    private final BackgroundQueries background;
    private final ServerChannels serverChannels;
    private final @Nullable NotifyCollector collector;

    public ProxySession(
            ConnectionPair connection, Hub hub, ProxyOptions options, String role, ListenSettings settings) {
        this.connection = connection;
        listening = new Listening(connection, hub, role, settings);
        requests = new RequestSender(connection, options, pipeline, listening);
        background = new BackgroundQueries(connection, requests);
        serverChannels = new ServerChannels(connection, options, listening, background);
        responses = new ResponseInterpreter(connection, pipeline, listening, background, serverChannels);
        collector = options.routeOn(connection.parameters()) instanceof NotifyRoute.Primary primary
                ? new NotifyCollector(connection, pipeline, listening, responses, primary.forwarder())
                : null;
    }

    /**
     * Finds out whether the session is on the feed's server, since a host's name can stand for several replicas. Call it
     * before the client's first request, which then waits for the answer.
     *
     * @param feedDatabase if connections go to another URL than the feed's, the feed's database. The primary of the
     *     feed's server will then do too, since it shows every transaction first
     */
    public void identifyServer(@Nullable String feedDatabase) {
        background.run(
                List.of(SessionServer.query(feedDatabase != null)),
                result -> result.ifPresentOrElse(
                        rows -> listening
                                .subscription()
                                .admission()
                                .connectedTo(SessionServer.showsAllOf(rows.get(0), feedDatabase)),
                        () -> LOG.warn(
                                "The session of {} cannot call pg_postmaster_start_time() or pg_control_system(), so it is taken to be on the feed's server",
                                connection.client().remoteAddress())));
        requests.awaitAllAnswers();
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
        return requests.offer(message);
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
        return collector != null && collector.isCommitting();
    }

    @Override
    public void mayWrite() {
        if (pipeline.isIdle()) {
            listening.deliver();
            if (connection.canInterjectToServer()) {
                serverChannels.whileIdle();
            }
        }
    }

    @Override
    public long footprint() {
        return pipeline.footprint() + listening.footprint() + background.footprint() + serverChannels.footprint();
    }

    @Override
    public void end() {
        background.cancelDeadline();
        listening.subscription().close();
    }

    public Listening listening() {
        return listening;
    }

    /** Whether the server is between transactions and has nothing to do. */
    public boolean isIdle() {
        return pipeline.isIdle();
    }
}
