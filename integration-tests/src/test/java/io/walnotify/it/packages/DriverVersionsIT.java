package io.walnotify.it.packages;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.pkitesting.CertificateBuilder;
import io.netty.pkitesting.X509Bundle;
import io.walnotify.DatabaseUrl;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Shared;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Postgres;
import java.net.URL;
import java.net.URLClassLoader;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.function.Function;
import org.awaitility.Awaitility;
import org.hamcrest.Matcher;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.postgresql.Driver;
import org.slf4j.Logger;

/**
 * The library takes over the socket of the oldest pgjdbc that it supports, and of the one that it is built with. Each runs
 * in a class loader of its own, as a Connect plugin does. The role "tls" can log in only with TLS, and "plain" only without.
 */
@ParameterizedClass
@EnumSource
class DriverVersionsIT {
    enum Version {
        OLDEST,
        CURRENT
    }

    @AutoClose
    private static final Postgres SERVER = Shared.SANDBOX.primary();

    private static final Database DATABASE = Database.installed(SERVER);
    private static String rootCertificate;

    private final Version version;

    DriverVersionsIT(Version version) {
        this.version = version;
    }

    @BeforeAll
    static void turnOnTls() throws Exception {
        CertificateBuilder template =
                new CertificateBuilder().ecp256().notAfter(Instant.now().plus(1, ChronoUnit.DAYS));
        X509Bundle authority = template.copy()
                .subject("CN=authority")
                .setIsCertificateAuthority(true)
                .buildSelfSigned();
        X509Bundle identity =
                template.subject("CN=server").addSanIpAddress("127.0.0.1").buildIssuedBy(authority);
        rootCertificate = authority.toTempRootCertPem().toString();
        SERVER.writeFile("server.crt", identity.getCertificatePEM());
        SERVER.writeFile("server.key", identity.getPrivateKeyPEM());
        SERVER.set("ssl", "on");
        DATABASE.execute(
                "CREATE ROLE tls LOGIN REPLICATION PASSWORD 'secret'",
                "CREATE ROLE plain LOGIN REPLICATION PASSWORD 'secret'");
        SERVER.replaceHba(
                "hostssl all tls 127.0.0.1/32 scram-sha-256",
                "hostnossl all plain 127.0.0.1/32 scram-sha-256",
                "host all postgres 127.0.0.1/32 scram-sha-256");
    }

    /** Under prefer and allow, these roles make the driver's first attempt fail, so it retries on a second socket. */
    @ParameterizedTest
    @CsvSource({
        "plain, sslmode=disable",
        "plain, sslmode=prefer",
        "tls, sslmode=allow",
        "tls, sslmode=require&loginTimeout=0",
        "tls, sslmode=verify-full&sslrootcert=ROOT"
    })
    void notificationsArrive(String role, String parameters) throws Exception {
        assertThat(run(url(DATABASE, role, parameters.replace("ROOT", rootCertificate))))
                .containsExactly(expectedDriver(), "from the WAL", "from NOTIFY");
    }

    /** There is no root certificate, so the driver's default TLS factory would fail. */
    @Test
    void theUrlsOwnFactoriesMakeTheSockets() throws Exception {
        String parameters = "sslmode=verify-ca&sslrootcert=missing&sslfactory=org.postgresql.ssl.NonValidatingFactory"
                + "&socketFactory=" + LibraryUser.Redirect.class.getName() + "&socketFactoryArg=" + SERVER.port();
        String unusedPort = ":" + Shared.SANDBOX.freePort() + "/";

        assertThat(run(url(DATABASE, "tls", parameters).replace(":" + SERVER.port() + "/", unusedPort)))
                .containsExactly(expectedDriver(), "from the WAL", "from NOTIFY");
    }

    /** Real GSSAPI needs a Kerberos realm, so this database's catalog is changed to report it. */
    @Test
    void aConnectionThatTheServerReportsAsGssEncryptedIsRefused() {
        try (Database database = Database.installed(SERVER)) {
            database.execute(
                    "SET allow_system_table_mods = on",
                    "ALTER VIEW pg_catalog.pg_stat_gssapi RENAME TO replaced",
                    "CREATE VIEW pg_catalog.pg_stat_gssapi AS SELECT pid, true AS encrypted FROM pg_catalog.replaced",
                    "GRANT SELECT ON pg_catalog.pg_stat_gssapi TO PUBLIC");

            assertThatThrownBy(() -> run(url(database, "plain", "sslmode=disable")))
                    .hasMessageContaining("GSSAPI encryption is not supported");
        }
    }

    private String expectedDriver() {
        return version == Version.OLDEST ? "42.2.29" : Driver.class.getPackage().getImplementationVersion();
    }

    @SuppressWarnings("unchecked") // Only the JDK's types are shared with the other class loader.
    private List<String> run(String url) throws Exception {
        URL driver = version == Version.OLDEST
                ? Checkout.root()
                        .resolve("replay/target/oldest-pgjdbc.jar")
                        .toUri()
                        .toURL()
                : location(Driver.class);
        URL[] classPath = {
            driver,
            location(DatabaseUrl.class),
            location(Logger.class),
            location(LibraryUser.class),
            location(Awaitility.class),
            location(Matcher.class)
        };
        try (URLClassLoader loader = new URLClassLoader(classPath, ClassLoader.getPlatformClassLoader())) {
            Object user = loader.loadClass(LibraryUser.class.getName())
                    .getConstructor()
                    .newInstance();
            return ((Function<String, List<String>>) user).apply(url);
        }
    }

    private static String url(Database database, String role, String parameters) {
        return "jdbc:postgresql://127.0.0.1:%d/%s?user=%s&password=secret&%s"
                .formatted(SERVER.port(), database.name(), role, parameters);
    }

    private static URL location(Class<?> type) {
        return type.getProtectionDomain().getCodeSource().getLocation();
    }
}
