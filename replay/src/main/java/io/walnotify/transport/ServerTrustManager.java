package io.walnotify.transport;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CRL;
import java.security.cert.CertStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.CollectionCertStoreParameters;
import java.security.cert.PKIXBuilderParameters;
import java.security.cert.TrustAnchor;
import java.security.cert.X509CertSelector;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.net.ssl.CertPathTrustManagerParameters;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/** Checks a server's certificate against the roots and their revocation lists, and then against the host's name. */
final class ServerTrustManager implements X509TrustManager {
    /** For a URL that asks for encryption alone. */
    static final ServerTrustManager TRUSTING = new ServerTrustManager(null, null);

    private final @Nullable X509TrustManager chains;
    private final @Nullable String host;

    private ServerTrustManager(@Nullable X509TrustManager chains, @Nullable String host) {
        this.chains = chains;
        this.host = host;
    }

    /**
     * Reads the roots and the lists.
     *
     * @param roots null for the JVM's trust store
     * @param revocationLists files, or folders of them. With none, revocation is not checked
     * @param host null if any name will do
     */
    static ServerTrustManager verifying(@Nullable Path roots, List<Path> revocationLists, @Nullable String host)
            throws GeneralSecurityException, TlsFileException {
        Set<TrustAnchor> anchors = (roots == null ? systemRoots() : read("sslrootcert", roots))
                .stream()
                        .map(root -> new TrustAnchor((X509Certificate) root, null))
                        .collect(Collectors.toSet());
        PKIXBuilderParameters parameters = new PKIXBuilderParameters(anchors, new X509CertSelector());
        parameters.setRevocationEnabled(!revocationLists.isEmpty());
        parameters.addCertStore(
                CertStore.getInstance("Collection", new CollectionCertStoreParameters(readLists(revocationLists))));
        TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
        factory.init(new CertPathTrustManagerParameters(parameters));
        return new ServerTrustManager((X509TrustManager) factory.getTrustManagers()[0], host);
    }

    /** The certificates in the file that a parameter names. */
    static List<Certificate> read(String parameter, Path file) throws TlsFileException {
        try (InputStream in = Files.newInputStream(file)) {
            List<Certificate> certificates =
                    List.copyOf(CertificateFactory.getInstance("X.509").generateCertificates(in));
            if (certificates.isEmpty()) {
                throw new CertificateException("it is empty");
            }
            return certificates;
        } catch (NoSuchFileException e) {
            throw new TlsFileException(
                    parameter + " " + file + " does not exist. Name a PEM file, or system for the system's authorities",
                    e);
        } catch (IOException | CertificateException e) {
            throw new TlsFileException(parameter + " " + file + " is not a readable certificate: " + e, e);
        }
    }

    private static List<Certificate> systemRoots() throws GeneralSecurityException {
        TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        factory.init((KeyStore) null);
        return List.of(((X509TrustManager) factory.getTrustManagers()[0]).getAcceptedIssuers());
    }

    /** In a folder, the lists have the names that {@code openssl rehash} gives them. */
    private static List<CRL> readLists(List<Path> places) throws TlsFileException {
        List<CRL> lists = new ArrayList<>();
        for (Path place : places) {
            try (Stream<Path> files = Files.isDirectory(place) ? Files.list(place) : Stream.of(place)) {
                for (Path file : files.filter(
                                each -> each.equals(place) || each.toString().matches(".*\\.r\\d+"))
                        .toList()) {
                    try (InputStream in = Files.newInputStream(file)) {
                        lists.addAll(CertificateFactory.getInstance("X.509").generateCRLs(in));
                    }
                }
            } catch (IOException | GeneralSecurityException e) {
                throw new TlsFileException(
                        "sslcrl or sslcrldir " + place + " has no readable revocation list: " + e, e);
            }
        }
        return lists;
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String authType) throws CertificateException {
        if (chains != null) {
            try {
                // PKIX does not look at the dates of a certificate that is itself a root.
                chain[0].checkValidity();
                chains.checkServerTrusted(chain, authType);
            } catch (CertificateException e) {
                // The outer message repeats that of its cause, after the name of a Java class.
                String reason = requireNonNullElse(e.getCause(), e).getMessage();
                throw new CertificateException(
                        "the server's certificate does not pass the check against sslrootcert: " + reason, e);
            }
        }
        if (host != null) {
            HostNames.verify(host, chain[0]);
        }
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String authType) throws CertificateException {
        throw new CertificateException("this side is the client");
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
        return chains == null ? new X509Certificate[0] : chains.getAcceptedIssuers();
    }
}
