package io.walnotify.transport;

import io.walnotify.conninfo.Conninfo;
import io.walnotify.conninfo.ConninfoException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.TrustManager;
import org.jspecify.annotations.Nullable;

/**
 * libpq's TLS parameters, for every connection that walnotify makes. pgjdbc reads some of the same names differently:
 * with {@code sslmode=require} it checks no certificate even if it is given a root.
 */
public final class TlsSettings {
    /** The values of {@code sslmode}, from the weakest to the strongest. */
    public enum Mode {
        DISABLE,
        ALLOW,
        PREFER,
        REQUIRE,
        VERIFY_CA,
        VERIFY_FULL
    }

    /** PostgreSQL's name in ALPN. */
    public static final String PROTOCOL = "postgresql";

    private static final String SYSTEM = "system";
    private static final List<String> VERSIONS = List.of("tlsv1", "tlsv1.1", "tlsv1.2", "tlsv1.3");

    private final Map<String, String> properties;
    private final Mode mode;
    private final List<String> versions;

    /** Reads no file. Throws a {@link ConninfoException} if a value is wrong, or two contradict each other. */
    public TlsSettings(Map<String, String> properties) {
        this.properties = properties;
        boolean verifyByDefault =
                SYSTEM.equals(properties.get("sslrootcert")) || Boolean.parseBoolean(properties.get("ssl"));
        String name = oneOf(
                "sslmode",
                verifyByDefault ? "verify-full" : "prefer",
                List.of("disable", "allow", "prefer", "require", "verify-ca", "verify-full"));
        mode = Mode.valueOf(name.replace('-', '_').toUpperCase(Locale.ROOT));
        int least = VERSIONS.indexOf(oneOf("ssl_min_protocol_version", "tlsv1.2", VERSIONS));
        int most = VERSIONS.indexOf(oneOf("ssl_max_protocol_version", "tlsv1.3", VERSIONS));
        if (least > most) {
            throw new ConninfoException(
                    "ssl_max_protocol_version is below ssl_min_protocol_version, which is TLSv1.2 by default.");
        }
        versions = VERSIONS.subList(least, most + 1).stream()
                .map(version -> version.replace("tls", "TLS"))
                .toList();
        if (SYSTEM.equals(properties.get("sslrootcert")) && mode != Mode.VERIFY_FULL) {
            throw new ConninfoException(
                    "sslrootcert=system needs sslmode=verify-full, since anyone can get a certificate from a public authority.");
        }
        if (isDirect() && !isRequired()) {
            throw new ConninfoException("sslnegotiation=direct needs sslmode=require, verify-ca or verify-full.");
        }
        certificateMode();
    }

    public Mode mode() {
        return mode;
    }

    /** If not, a connection on which TLS fails is made again without it. */
    public boolean isRequired() {
        return mode.compareTo(Mode.REQUIRE) >= 0;
    }

    /** Whether the handshake starts without an SSLRequest. */
    public boolean isDirect() {
        return oneOf("sslNegotiation", "postgres", List.of("postgres", "direct"))
                .equals("direct");
    }

    /** Whether the server must have asked for the client's certificate, and got it. */
    public boolean requiresClientCertificate() {
        return certificateMode().equals("require");
    }

    /** Whether a server's certificate is checked. A root certificate's file counts even if the mode does not ask for one. */
    public boolean verifies() {
        return mode.compareTo(Mode.VERIFY_CA) >= 0 || Files.exists(file("sslrootcert", "root.crt"));
    }

    /** Reads the files, for connections to one host. */
    public SSLContext context(String host, boolean withClientCertificate) throws TlsFileException {
        try {
            SSLContext context = SSLContext.getInstance("TLS");
            TrustManager trust = verifies()
                    ? ServerTrustManager.verifying(roots(), revocationLists(), mode == Mode.VERIFY_FULL ? host : null)
                    : ServerTrustManager.TRUSTING;
            context.init(
                    withClientCertificate && !certificateMode().equals("disable")
                            ? ClientKey.managers(
                                    file("sslcert", "postgresql.crt"),
                                    keyFile(),
                                    properties.getOrDefault("sslpassword", ""))
                            : null,
                    new TrustManager[] {trust},
                    null);
            return context;
        } catch (GeneralSecurityException e) {
            throw new TlsFileException("TLS cannot be set up: " + e.getMessage(), e);
        }
    }

    /** Adds the protocol versions and the server's name to a socket's or an engine's parameters. */
    public SSLParameters configure(SSLParameters parameters, String host) {
        parameters.setProtocols(versions.toArray(String[]::new));
        parameters.setApplicationProtocols(new String[] {PROTOCOL});
        boolean named = properties.getOrDefault("sslsni", "1").startsWith("1") && !HostNames.isAddress(host);
        // SNIHostName refuses some names that resolve, such as those with an underscore.
        parameters.setServerNames(
                named && host.matches("[\\p{Alnum}]([\\p{Alnum}.-]*\\p{Alnum})?")
                        ? List.of(new SNIHostName(host))
                        : List.of());
        return parameters;
    }

    /** Null for the JVM's own trust store. */
    private @Nullable Path roots() {
        if (!SYSTEM.equals(properties.get("sslrootcert"))
                && !properties.getOrDefault("sslfactory", "").endsWith(".DefaultJavaSSLFactory")) {
            return file("sslrootcert", "root.crt");
        }
        String file = properties.get(Conninfo.SYSTEM_ROOTS);
        return file == null ? null : Path.of(file);
    }

    /** As in libpq, a file that is missing is no error, and a folder demands a list for each authority. */
    private List<Path> revocationLists() {
        String folder = properties.get("sslcrldir");
        List<Path> lists = new ArrayList<>(folder == null ? List.of() : List.of(Path.of(folder)));
        if ((folder == null || properties.containsKey("sslcrl")) && Files.exists(file("sslcrl", "root.crl"))) {
            lists.add(file("sslcrl", "root.crl"));
        }
        return lists;
    }

    /** The default is libpq's, or else pgjdbc's. */
    private Path keyFile() {
        Path key = file("sslkey", "postgresql.key");
        return Files.exists(key) ? key : file("sslkey", "postgresql.pk8");
    }

    private Path file(String parameter, String defaultName) {
        String given = properties.get(parameter);
        return given == null ? Conninfo.home(properties).resolve(".postgresql").resolve(defaultName) : Path.of(given);
    }

    private String certificateMode() {
        return oneOf("sslcertmode", "allow", List.of("disable", "allow", "require"));
    }

    private String oneOf(String parameter, String otherwise, List<String> values) {
        String value = properties.getOrDefault(parameter, otherwise).toLowerCase(Locale.ROOT);
        if (!values.contains(value)) {
            throw new ConninfoException(Conninfo.libpqName(parameter) + " must be one of "
                    + String.join(", ", values).replace("tls", "TLS") + ".");
        }
        return value;
    }
}
