package io.walnotify.gateway.auth;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.ongres.scram.client.ScramClient;
import com.ongres.scram.common.StringPreparation;
import com.ongres.scram.common.exception.ScramException;
import com.ongres.scram.common.util.TlsServerEndpoint;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Frontend;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.Refusal;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Answers the server's SCRAM challenge with a client's password, bound to the gateway's own connection. */
final class Scram {
    private final List<String> mechanisms;
    private final X509Certificate serverCertificate;
    private @Nullable ScramClient exchange;
    private boolean verified;

    Scram(List<String> mechanisms, X509Certificate serverCertificate) {
        this.mechanisms = mechanisms;
        this.serverCertificate = serverCertificate;
    }

    /** The SASLInitialResponse. */
    Message begin(String password) {
        if (exchange != null || password.isEmpty()) {
            throw new Refusal(Cause.AUTHENTICATION_FAILED, "expected one password, which is not empty");
        }
        try {
            exchange = ScramClient.builder()
                    .advertisedMechanisms(mechanisms)
                    .username("*")
                    .password(password.toCharArray())
                    .stringPreparation(StringPreparation.POSTGRESQL_PREPARATION)
                    .channelBinding(
                            TlsServerEndpoint.TLS_SERVER_END_POINT,
                            TlsServerEndpoint.getChannelBindingHash(serverCertificate))
                    .build();
        } catch (GeneralSecurityException e) {
            throw new Refusal(
                    Cause.AUTHENTICATION_FAILED, "the server's certificate is of a kind that SCRAM cannot bind to", e);
        }
        byte[] first = exchange.clientFirstMessage().toString().getBytes(UTF_8);
        return Message.of(Frontend.PASSWORD)
                .raw(exchange.getScramMechanism().getName())
                .int32(first.length)
                .bytes(first)
                .build();
    }

    /** The SASLResponse. */
    Message prove(String challenge) {
        ScramClient client = requireNonNull(exchange);
        try {
            client.serverFirstMessage(challenge);
        } catch (ScramException e) {
            throw new IllegalArgumentException(e);
        }
        return Message.of(Frontend.PASSWORD)
                .bytes(client.clientFinalMessage().toString().getBytes(UTF_8))
                .build();
    }

    void verify(String signature) {
        try {
            requireNonNull(exchange).serverFinalMessage(signature);
            verified = true;
        } catch (ScramException e) {
            throw new Refusal(Cause.AUTHENTICATION_FAILED, "the server's SCRAM signature is wrong", e);
        }
    }

    boolean isVerified() {
        return verified;
    }
}
