package io.walnotify.gateway.auth;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.handler.ssl.SslHandler;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.net.ConnectionStats;
import io.walnotify.gateway.net.GracefulClose;
import io.walnotify.gateway.net.Session;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.FrontendMessage;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.Refusal;
import java.net.InetSocketAddress;
import java.security.cert.Certificate;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import javax.net.ssl.SSLPeerUnverifiedException;
import org.jspecify.annotations.Nullable;

/**
 * Relays the server's authentication, up to the first ReadyForQuery.
 *
 * <p>SCRAM needs care when the server has TLS, since it then offers channel binding:
 *
 * <ul>
 *   <li>A client without TLS must not see the offer, which it would take for an attack.
 *   <li>A client with TLS binds to the gateway's certificate. That works if it is also the server's.
 *   <li>If it is not, the server refuses the binding, and also a client from which the offer was hidden. So the gateway
 *       asks for the password inside TLS, and answers the server's challenge with it.
 * </ul>
 */
public final class AuthenticationRelay implements Session {
    /** Who is logging in. */
    public record Login(InetSocketAddress address, String user) {}

    /** What a login has rested on. */
    public enum Proof {
        /** The password that the server keeps for the role, which can expire. */
        PASSWORD,
        OTHER
    }

    /** The server's own limit for an authentication message. */
    private static final int MAX_MESSAGE = 65_535;

    private enum Stage {
        /** The server has asked for nothing yet. */
        STARTED,
        AWAITING_CLIENT,
        AWAITING_SERVER,
        AUTHENTICATED
    }

    private final ConnectionPair connection;
    private final AccessRules access;
    private final ConnectionStats stats;
    private final Login login;
    private final Function<Proof, Session> next;
    private Proof proof = Proof.OTHER;
    private Stage stage = Stage.STARTED;
    private @Nullable Scram scram;

    /** {@code next} makes the session that follows a good login. */
    public AuthenticationRelay(
            ConnectionPair connection,
            AccessRules access,
            ConnectionStats stats,
            Login login,
            Function<Proof, Session> next) {
        this.connection = connection;
        this.access = access;
        this.stats = stats;
        this.login = login;
        this.next = next;
    }

    /** Whether the login is waiting for the server, so that the time it takes is not the client's doing. */
    public boolean awaitsServer() {
        return stage == Stage.STARTED || stage == Stage.AWAITING_SERVER;
    }

    @Override
    public Duration linger() {
        return GracefulClose.SHORT_LINGER;
    }

    @Override
    public int wantedFromClient(char type, int length) {
        if (length > MAX_MESSAGE) {
            throw new Refusal(
                    Cause.LIMIT_EXCEEDED,
                    "a message of " + length + " bytes came before the login ended; the limit is " + MAX_MESSAGE);
        }
        return length;
    }

    @Override
    public int wantedFromServer(char type, int length) {
        return Math.min(length, MAX_MESSAGE);
    }

    /** A query that is sent ahead waits, since the gateway may yet refuse a login that the server accepts. */
    @Override
    public boolean fromClient(FrontendMessage message) {
        if (message instanceof FrontendMessage.Password) {
            stage = stage == Stage.AWAITING_CLIENT ? Stage.AWAITING_SERVER : stage;
            connection.toServer(
                    scram == null
                            ? message.frame()
                            : scram.begin(message.frame().read().string(UTF_8)));
        } else if (message instanceof FrontendMessage.Terminate) {
            connection.toServer(message.frame());
        } else {
            return false;
        }
        return true;
    }

    @Override
    public void fromServer(BackendMessage message) {
        Scram own = scram;
        if (message instanceof BackendMessage.AuthenticationOk) {
            requireChallenge();
            stage = Stage.AUTHENTICATED;
            connection.toClient(message.frame());
        } else if (message instanceof BackendMessage.AuthenticationSasl offer && own == null) {
            proof = offer.mechanisms().contains("SCRAM-SHA-256") ? Proof.PASSWORD : Proof.OTHER;
            challenge(mechanismsFor(offer));
        } else if (message instanceof BackendMessage.AuthenticationSaslContinue request) {
            if (own == null) {
                challenge(request.frame());
            } else {
                prove(own, request.challenge());
            }
        } else if (message instanceof BackendMessage.AuthenticationSaslFinal last && own != null) {
            own.verify(last.signature());
        } else if (message instanceof BackendMessage.AuthenticationOther request) {
            proof = request.isMd5() ? Proof.PASSWORD : proof;
            challenge(message.frame());
        } else if (message instanceof BackendMessage.ParameterStatus status) {
            connection.toClient(connection.parameters().observe(status));
        } else if (message instanceof BackendMessage.ReadyForQuery) {
            if (stage != Stage.AUTHENTICATED) {
                throw new Refusal(Cause.AUTHENTICATION_FAILED, "the server skipped authentication");
            }
            connection.toClient(message.frame());
            connection.enter(next.apply(proof));
        } else {
            if (message instanceof BackendMessage.ErrorResponse error) {
                stats.countFailedLogin(login.address(), login.user(), error.sqlState());
            } else if (message instanceof BackendMessage.BackendKeyData key) {
                connection.parameters().observe(key);
            }
            connection.toClient(message.frame());
        }
    }

    private void challenge(Message request) {
        stage = Stage.AWAITING_CLIENT;
        connection.toClient(request);
    }

    /** The key derivation takes milliseconds, which is too long for an event loop. */
    private void prove(Scram own, String challenge) {
        CompletableFuture.supplyAsync(() -> own.prove(challenge))
                .whenCompleteAsync(
                        (answer, failure) -> connection.run(() -> sendProof(answer, failure)),
                        connection.client().eventLoop());
    }

    private void sendProof(Message answer, @Nullable Throwable failure) {
        if (failure != null) {
            throw new Refusal(Cause.AUTHENTICATION_FAILED, "the server's SCRAM challenge cannot be answered", failure);
        }
        connection.toServer(answer);
    }

    private void requireChallenge() {
        if (scram != null && !scram.isVerified()) {
            throw new Refusal(Cause.AUTHENTICATION_FAILED, "the server did not prove that it knows the password");
        }
        if (stage == Stage.STARTED && !access.allowTrust() && access.isRemote(login.address())) {
            throw new Refusal(
                    Cause.NO_CHALLENGE,
                    "the server would let this remote client in without a password. Require scram-sha-256 of the gateway's "
                            + "address in pg_hba.conf, or start the gateway with --allow-trust.");
        }
    }

    /** What the client is asked for when the server offers SASL. */
    private Message mechanismsFor(BackendMessage.AuthenticationSasl offer) {
        List<String> unbound = offer.mechanisms().stream()
                .filter(name -> !name.endsWith("-PLUS"))
                .toList();
        SslHandler clientTls = connection.client().pipeline().get(SslHandler.class);
        SslHandler serverTls = connection.serverTls();
        if (clientTls == null || serverTls == null || unbound.equals(offer.mechanisms())) {
            return Backend.authenticationSasl(unbound);
        }
        if (access.endToEndScram()
                || certificateOf(serverTls)
                        .equals(clientTls.engine().getSession().getLocalCertificates()[0])) {
            return offer.frame();
        }
        scram = new Scram(offer.mechanisms(), (X509Certificate) certificateOf(serverTls));
        return Backend.authenticationCleartextPassword();
    }

    private static Certificate certificateOf(SslHandler server) {
        try {
            return server.engine().getSession().getPeerCertificates()[0];
        } catch (SSLPeerUnverifiedException e) {
            throw new Refusal(Cause.AUTHENTICATION_FAILED, "the server has no certificate", e);
        }
    }
}
