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
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.transport.TlsSettings;
import java.io.ByteArrayInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The TLS that the gateway offers its clients, from a PEM certificate chain and an unencrypted key.
 *
 * <p>A renewal is found by the files' content, which shows it however they were replaced: in place, by a rename, or by
 * a symbolic link further up the path. A new pair is offered only once it has passed a handshake, so the old one serves
 * while the files are half replaced. One thread calls {@link #reload}, and any may call {@link #newHandler}.
 */
public final class ClientTls {
    /** PostgreSQL's name in ALPN. */
    public static final String PROTOCOL = TlsSettings.PROTOCOL;

    public static final Duration RELOAD_INTERVAL = Duration.ofSeconds(2);

    private static final Logger LOG = LoggerFactory.getLogger(ClientTls.class);
    private static final int MAX_FILE = 1 << 20;

    @SuppressWarnings("ArrayRecordComponent") // Never compared as a whole, and never changed.
    private record Identity(byte[] chain, byte[] key, SslContext context, X509Certificate certificate) {}

    private final Path chainFile;
    private final Path keyFile;
    private volatile Identity offered;

    /** Why the files were last refused, so that each reason is logged once. */
    private @Nullable String refusal;

    public ClientTls(Path chainFile, Path keyFile) {
        this.chainFile = chainFile;
        this.keyFile = keyFile;
        offered = identity(read(chainFile), read(keyFile));
    }

    public SslHandler newHandler(ByteBufAllocator allocator) {
        return offered.context().newHandler(allocator);
    }

    /** Offers what the files now hold to new connections, if it has changed and can be used. */
    public void reload(Instant now) {
        try {
            byte[] chain = read(chainFile);
            byte[] key = read(keyFile);
            if (!Arrays.equals(chain, offered.chain()) || !Arrays.equals(key, offered.key())) {
                Identity renewed = identity(chain, key);
                requireValid(renewed.certificate(), now);
                offered = renewed;
                LOG.info("Offering the new certificate in {}, which is valid until {}", chainFile, expiry());
            }
            refusal = null;
        } catch (WalNotifyException e) {
            String reason = String.valueOf(e.getMessage());
            if (!reason.equals(refusal)) {
                LOG.warn("Keeping the old certificate, which is valid until {}. {}", expiry(), reason);
            }
            refusal = reason;
        }
    }

    private Instant expiry() {
        return offered.certificate().getNotAfter().toInstant();
    }

    private void requireValid(X509Certificate certificate, Instant now) {
        Instant from = certificate.getNotBefore().toInstant();
        Instant until = certificate.getNotAfter().toInstant();
        if (now.isBefore(from) || now.isAfter(until)) {
            throw new WalNotifyException(
                    Kind.OTHER, "The one in " + chainFile + " is valid only from " + from + " until " + until + ".");
        }
    }

    private static byte[] read(Path file) {
        try (InputStream in = new FileInputStream(file.toFile())) {
            byte[] content = in.readNBytes(MAX_FILE + 1);
            if (content.length > MAX_FILE) {
                throw new WalNotifyException(
                        Kind.OTHER, file + " is larger than a megabyte, so it is no certificate chain or key.");
            }
            return content;
        } catch (IOException e) {
            throw new WalNotifyException(
                    Kind.OTHER, "Cannot read the TLS certificate and key: " + e.getMessage() + ".", e);
        }
    }

    private Identity identity(byte[] chain, byte[] key) {
        try {
            SslContext context = SslContextBuilder.forServer(
                            new ByteArrayInputStream(chain), new ByteArrayInputStream(key))
                    .applicationProtocolConfig(new ApplicationProtocolConfig(
                            Protocol.ALPN,
                            SelectorFailureBehavior.FATAL_ALERT,
                            SelectedListenerFailureBehavior.ACCEPT,
                            PROTOCOL))
                    .build();
            return new Identity(chain, key, context, testHandshake(context));
        } catch (SSLException | IllegalArgumentException e) {
            throw new WalNotifyException(
                    Kind.OTHER,
                    "Cannot use the TLS certificate " + chainFile + " and key " + keyFile + ": "
                            + String.valueOf(e.getMessage()).replaceFirst("\\.$", "")
                            + ". Both must be PEM files, and the key must not be encrypted.",
                    e);
        }
    }

    /** Only a handshake shows that a key belongs to a certificate. Returns the certificate that a client is shown. */
    private X509Certificate testHandshake(SslContext context) throws SSLException {
        SslHandler trusting = SslContextBuilder.forClient()
                .trustManager(InsecureTrustManagerFactory.INSTANCE)
                .endpointIdentificationAlgorithm(null)
                .build()
                .newHandler(ByteBufAllocator.DEFAULT);
        var server = new EmbeddedChannel(context.newHandler(ByteBufAllocator.DEFAULT));
        var client = new EmbeddedChannel(trusting);
        try {
            while (!client.outboundMessages().isEmpty()) {
                pass(client, server);
                pass(server, client);
            }
            return (X509Certificate) trusting.engine().getSession().getPeerCertificates()[0];
        } catch (DecoderException e) {
            throw new WalNotifyException(
                    Kind.OTHER,
                    keyFile + " is not the key of the first certificate in " + chainFile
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
