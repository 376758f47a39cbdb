package io.walnotify.gateway.net;

import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.ApplicationProtocolConfig.Protocol;
import io.netty.handler.ssl.ApplicationProtocolConfig.SelectedListenerFailureBehavior;
import io.netty.handler.ssl.ApplicationProtocolConfig.SelectorFailureBehavior;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.transport.TlsSettings;
import java.nio.file.Path;
import javax.net.ssl.SSLException;

/** Builds the TLS context that clients meet. */
public final class Tls {
    /** PostgreSQL's name in ALPN. */
    public static final String PROTOCOL = TlsSettings.PROTOCOL;

    private Tls() {}

    /** For clients, from a PEM certificate chain and an unencrypted key. */
    public static SslContext forClients(Path certificate, Path key) {
        try {
            SslContext context = SslContextBuilder.forServer(certificate.toFile(), key.toFile())
                    .applicationProtocolConfig(new ApplicationProtocolConfig(
                            Protocol.ALPN,
                            SelectorFailureBehavior.FATAL_ALERT,
                            SelectedListenerFailureBehavior.ACCEPT,
                            PROTOCOL))
                    .build();
            testHandshake(context, certificate, key);
            return context;
        } catch (SSLException | IllegalArgumentException e) {
            throw new WalNotifyException(
                    Kind.OTHER,
                    "Cannot use the TLS certificate and key: " + e.getMessage()
                            + ". Both must be readable PEM files, and the "
                            + "key must not be encrypted.",
                    e);
        }
    }

    /** Only a handshake shows that a key belongs to a certificate. Without this one, every client's would fail. */
    private static void testHandshake(SslContext context, Path certificate, Path key) throws SSLException {
        var server = new EmbeddedChannel(context.newHandler(ByteBufAllocator.DEFAULT));
        var client = new EmbeddedChannel(SslContextBuilder.forClient()
                .endpointIdentificationAlgorithm(null)
                .trustManager(InsecureTrustManagerFactory.INSTANCE)
                .build()
                .newHandler(ByteBufAllocator.DEFAULT));
        try {
            while (!client.outboundMessages().isEmpty()) {
                pass(client, server);
                pass(server, client);
            }
        } catch (DecoderException e) {
            throw new WalNotifyException(
                    Kind.OTHER,
                    key + " is not the key of the first certificate in " + certificate
                            + ", or TLS cannot use them. Put the gateway's own certificate first in --tls-cert, and its key in --tls-key.",
                    e);
        } finally {
            client.finishAndReleaseAll();
            server.finishAndReleaseAll();
        }
    }

    private static void pass(EmbeddedChannel from, EmbeddedChannel to) {
        while (!from.outboundMessages().isEmpty()) {
            to.writeInbound(from.outboundMessages().remove());
        }
    }
}
