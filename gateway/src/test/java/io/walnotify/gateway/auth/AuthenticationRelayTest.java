package io.walnotify.gateway.auth;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.util.NetUtil;
import io.walnotify.gateway.net.EmbeddedPair;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Encoding;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.TransactionStatus;
import io.walnotify.gateway.proxy.PassThroughSession;
import java.net.InetSocketAddress;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class AuthenticationRelayTest {
    private static final Message OK = Message.of('R').int32(0).build();
    private static final Message READY = TransactionStatus.IDLE.toReadyForQuery();

    private AuthenticationRelay relay;

    @AutoClose
    private final EmbeddedPair sockets = new EmbeddedPair(own -> relay = new AuthenticationRelay(
            own.pair,
            new AccessRules(List.of(), null, true, false, false, false),
            own.stats,
            new AuthenticationRelay.Login(
                    new InetSocketAddress(NetUtil.createInetAddressFromIpAddressString("192.0.2.1"), 1), "alice"),
            proof -> new PassThroughSession(own.pair)));

    @Test
    void aQueryThatIsSentAheadWaitsForTheEndOfTheLogin() {
        sockets.serverSends(Backend.authenticationCleartextPassword());
        assertThat(relay.awaitsServer()).isFalse();

        assertThat(sockets.clientSends(Message.of('p').raw("secret").build(), EmbeddedPair.query("SELECT 1")))
                .containsExactly("p secret");
        assertThat(relay.awaitsServer()).isTrue();
        assertThat(sockets.serverSends(OK, READY)).containsExactly("R", "Z I");
        assertThat(sockets.toServer()).containsExactly("Q SELECT 1");
    }

    @Test
    void aRemoteClientThatWasNotChallengedIsRefused() {
        sockets.clientSends(EmbeddedPair.query("SELECT 1"));

        assertThat(sockets.serverSends(OK)).containsExactly("E FATAL 28000");
        assertThat(sockets.toServer()).isEmpty();
    }

    @Test
    void aClientWithoutTlsIsNotOfferedChannelBinding() {
        assertThat(sockets.serverSends(Backend.authenticationSasl(List.of("SCRAM-SHA-256-PLUS", "SCRAM-SHA-256"))))
                .containsExactly("R SCRAM-SHA-256");
    }

    @Test
    void theServersRefusalIsPassedOnAndCounted() {
        assertThat(sockets.serverSends(Backend.error("FATAL", "28P01", "no", Encoding.UTF8)))
                .containsExactly("E FATAL 28P01");
        assertThat(sockets.stats.failedLogins()).isOne();
    }
}
