package io.walnotify.it.gateway;

import io.netty.pkitesting.CertificateBuilder;
import io.netty.pkitesting.X509Bundle;
import io.walnotify.sandbox.Postgres;
import java.security.GeneralSecurityException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;

/** A certificate authority that exists for one run of the tests. */
public final class Certificates {
    private final X509Bundle authority;

    public Certificates() {
        authority = unchecked(
                () -> named("test authority").setIsCertificateAuthority(true).buildSelfSigned());
    }

    /** A certificate for a role, or for the server at an address. */
    public X509Bundle issue(String name, String address) {
        return unchecked(() -> named(name).addSanIpAddress(address).buildIssuedBy(authority));
    }

    /** A certificate for the server at an address, which is valid for the day before the given time. */
    X509Bundle issueUntil(Instant expiry, String address) {
        return unchecked(() -> named("server")
                .notBefore(expiry.minus(1, ChronoUnit.DAYS))
                .notAfter(expiry)
                .addSanIpAddress(address)
                .buildIssuedBy(authority));
    }

    /** The URL parameters that check a server's certificate and address. */
    String verifyFull() {
        return "sslmode=verify-full&sslrootcert=" + root();
    }

    String root() {
        return unchecked(authority::toTempRootCertPem).toString();
    }

    SSLContext trust() throws GeneralSecurityException {
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(null, new TrustManager[] {authority.toTrustManager()}, null);
        return context;
    }

    /** Turns TLS on, for new connections, and accepts this authority's client certificates. */
    void install(Postgres server, X509Bundle identity) {
        server.writeFile("server.crt", identity.getCertificatePEM());
        server.writeFile("server.key", identity.getPrivateKeyPEM());
        server.writeFile("root.crt", authority.getCertificatePEM());
        server.execute("postgres", "ALTER SYSTEM SET ssl_ca_file = 'root.crt'");
        server.set("ssl", "on");
    }

    /** The gateway's options for offering TLS, and some more. */
    public static String[] options(X509Bundle identity, String... more) {
        return Stream.concat(Stream.of("--tls-cert", chain(identity), "--tls-key", key(identity)), Stream.of(more))
                .toArray(String[]::new);
    }

    static String chain(X509Bundle identity) {
        return unchecked(identity::toTempCertChainPem).toString();
    }

    static String key(X509Bundle identity) {
        return unchecked(identity::toTempPrivateKeyPem).toString();
    }

    private static CertificateBuilder named(String name) {
        return new CertificateBuilder()
                .subject("CN=" + name)
                .ecp256()
                .notAfter(Instant.now().plus(1, ChronoUnit.DAYS));
    }

    private static <T> T unchecked(Callable<T> step) {
        try {
            return step.call();
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }
}
