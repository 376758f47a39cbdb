package io.walnotify.gateway.listenonly;

import static io.walnotify.gateway.net.EmbeddedPair.query;
import static io.walnotify.gateway.protocol.Backend.commandComplete;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.Channel;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.util.NetUtil;
import io.walnotify.gateway.net.Cancellations;
import io.walnotify.gateway.net.EmbeddedPair;
import io.walnotify.gateway.net.ScriptedHub;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.TransactionStatus;
import io.walnotify.gateway.proxy.NotifyRoute;
import io.walnotify.gateway.proxy.ProxyOptions;
import io.walnotify.gateway.proxy.ProxySession;
import io.walnotify.gateway.proxy.SessionBackend;
import io.walnotify.gateway.sql.ListenSettings;
import io.walnotify.hub.Hear;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A session from its login, through giving its server connection back, to answering by itself. */
class ListenOnlySessionTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(60);

    private final ScriptedHub feed = new ScriptedHub();

    @AutoClose
    private final EmbeddedPair sockets = new EmbeddedPair(own -> {
        feed.setEventLoop(own.client::runPendingTasks);
        own.pair.parameters().observe((BackendMessage.ParameterStatus)
                BackendMessage.decode(Backend.parameterStatus("in_hot_standby", "on")));
        ProxyOptions options = new ProxyOptions(
                1 << 20,
                Hear.WAL,
                new SessionBackend.None(new SessionBackend.Own()),
                new NotifyRoute.Server(),
                Set::of,
                new Cancellations(),
                InstantSource.fixed(Instant.parse("2020-02-03T04:05:06Z")));
        return new AttachedSession(
                own.pair,
                new ProxySession(own.pair, feed.hub, options, "role", ListenSettings.DEFAULT),
                TIMEOUT,
                options,
                () -> {});
    });

    @Test
    void aListenerGivesItsServerConnectionBackAndGoesOnHearing() {
        sockets.clientSends(query("LISTEN a"));
        sockets.serverSends(commandComplete("UNLISTEN"), TransactionStatus.IDLE.toReadyForQuery());
        sockets.pass(Duration.ofMillis(49));
        assertThat(sockets.toServer()).isEmpty();

        sockets.pass(Duration.ofMillis(1));
        assertThat(sockets.toServer()).containsExactly("X");
        sockets.pass(TIMEOUT);
        feed.append("a", "hello");
        assertThat(sockets.toClient()).containsExactly("A a hello");
    }

    @Test
    void oneThatNeverBecomesIdleIsEnded() {
        sockets.clientSends(query("BEGIN"));
        sockets.serverSends(commandComplete("BEGIN"), TransactionStatus.IN_TRANSACTION.toReadyForQuery());

        sockets.pass(TIMEOUT);

        assertThat(sockets.toClient()).containsExactly("E FATAL 57014");
        assertThat(sockets.server.isOpen()).isFalse();
    }

    @Test
    void aDetachedSessionKeepsTransactionsAndRefusesOtherStatements() {
        sockets.pass(Duration.ofSeconds(2));

        sockets.clientSends(
                query("BEGIN; LISTEN a"), query("TABLE t"), query("LISTEN b"), query("COMMIT"), query("LISTEN c"));
        Stream.of("a", "b", "c").forEach(channel -> feed.append(channel, "hello"));

        assertThat(String.join(", ", sockets.toClient()))
                .isEqualTo(
                        "C BEGIN, C LISTEN, Z T, E ERROR 0A000, Z E, E ERROR 25P02, Z E, C ROLLBACK, Z I, C LISTEN, Z I, A c hello");
    }

    @Test
    void aDetachedSessionKeepsOnlyTheSettingsThatHaveCommitted() {
        sockets.pass(Duration.ofSeconds(2));

        sockets.clientSends(
                query("SET a.b = kept; SET walnotify.payload = plain"),
                query("BEGIN; SET a.b = undone; RESET walnotify.payload; SHOW a.b; ROLLBACK"),
                query("BEGIN; SET LOCAL a.b = brief; SHOW a.b; COMMIT"),
                query("SHOW a.b; SHOW walnotify.payload"),
                query("RESET ALL"),
                query("SHOW a.b"));

        assertThat(sockets.toClient())
                .filteredOn(message -> message.matches("[DE] .*"))
                .containsExactly("D undone", "D brief", "D kept", "D plain", "E ERROR 0A000");
    }

    @Test
    void aDetachedSessionTellsTheTimeOfTheClockThatItWasGiven() {
        sockets.pass(Duration.ofSeconds(2));

        sockets.clientSends(query("SELECT now()"));

        assertThat(sockets.toClient()).contains("D 2020-02-03 04:05:06.000000+00");
    }

    @Test
    void aDetachedListenerHearsAllThatFollowsAListenInsideItsTransaction() {
        sockets.pass(Duration.ofSeconds(2));
        sockets.clientSends(query("LISTEN a"), query("BEGIN; LISTEN b"));
        feed.append("b", "early");
        IntStream.range(0, 6).forEach(i -> feed.append("other", "x".repeat(1 << 20)));

        sockets.clientSends(query("COMMIT"));

        assertThat(sockets.toClient()).endsWith("C COMMIT", "A b early", "Z I");
    }

    @Test
    void addressesTakeTurnsAtTheLoginLimiter() {
        LoginLimiter limiter = new LoginLimiter(1);
        EmbeddedChannel loop = new EmbeddedChannel();
        List<String> order = new ArrayList<>();
        Deque<Channel> servers = new ArrayDeque<>();
        for (String client : List.of("192.0.2.1 a", "192.0.2.1 b", "192.0.2.1 c", "192.0.2.1 left", "192.0.2.2 d")) {
            var connecting = limiter.connect(
                    loop.eventLoop(), NetUtil.createInetAddressFromIpAddressString(client.split(" ")[0]), () -> {
                        order.add(client.split(" ")[1]);
                        servers.add(new EmbeddedChannel());
                        return loop.eventLoop().newSucceededFuture(servers.getLast());
                    });
            if (client.endsWith("left")) {
                connecting.cancel(false);
            }
        }

        for (loop.runPendingTasks(); !servers.isEmpty(); loop.runPendingTasks()) {
            assertThat(servers).hasSize(1);
            servers.remove().close();
        }

        assertThat(order).containsExactly("a", "b", "d", "c");
        assertThat(limiter.hasWaiting()).isFalse();
    }
}
