package io.walnotify.it.gateway;

import static io.walnotify.it.gateway.LoginClient.LOCAL;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.pkitesting.X509Bundle;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Wait;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.postgresql.PGNotification;

/** The old and the new certificate have different authorities, so a login that verifies shows which one is offered. */
class CertificateRenewalIT {
    private final Certificates oldAuthority = new Certificates();
    private final Certificates newAuthority = new Certificates();
    private final X509Bundle old = oldAuthority.issue("gateway", LOCAL);
    private final X509Bundle renewed = newAuthority.issue("gateway", LOCAL);

    @AutoClose
    private final Database database = Database.installed();

    @TempDir
    Path folder;

    @Test
    void theOldPairServesUntilBothFilesAreReplaced() throws IOException {
        write(folder, old);
        try (RunningGateway gateway = start();
                Client listener = gateway.connect(oldAuthority.verifyFull()).execute("LISTEN c")) {
            Files.writeString(folder.resolve("tls.crt"), renewed.getCertificatePEM());
            gateway.command().awaitLog("is not the key of");
            gateway.connect(oldAuthority.verifyFull()).close();

            Files.delete(folder.resolve("tls.key"));
            gateway.command().awaitLog("Cannot read the TLS certificate and key: " + folder.resolve("tls.key"));
            gateway.connect(oldAuthority.verifyFull()).close();

            Files.writeString(folder.resolve("tls.key"), renewed.getPrivateKeyPEM());
            gateway.command().awaitLog("Offering the new certificate");
            gateway.connect(newAuthority.verifyFull()).close();
            gateway.connect(newAuthority.verifyFull(), "sslNegotiation=direct").close();

            database.send("c", "still here");
            assertThat(listener.awaitHeard(1))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("still here");
            assertThat(gateway.command().log()).doesNotContain("PRIVATE KEY");
        }
    }

    /** Kubernetes mounts a secret as links into {@code ..data}, which is itself a link that it replaces. */
    @Test
    void aSwappedLinkIsFollowedUnlessItsCertificateHasExpired() throws IOException {
        mount("first", old);
        Files.createSymbolicLink(folder.resolve("tls.crt"), Path.of("..data/tls.crt"));
        Files.createSymbolicLink(folder.resolve("tls.key"), Path.of("..data/tls.key"));
        try (RunningGateway gateway = start()) {
            mount("expired", newAuthority.issueUntil(Instant.now().minus(Duration.ofHours(1)), LOCAL));
            gateway.command().awaitLog("is valid only from");
            Wait.throughout(Duration.ofSeconds(3))
                    .untilAsserted(() -> assertThat(gateway.command().log()).containsOnlyOnce("is valid only from"));
            gateway.connect(oldAuthority.verifyFull()).close();

            mount("second", renewed);
            gateway.command().awaitLog("Offering the new certificate");
            gateway.connect(newAuthority.verifyFull()).close();
        }
    }

    private RunningGateway start() throws IOException {
        Path config = Files.writeString(folder.resolve("gateway.properties"), "tls-cert=tls.crt\ntls-key=tls.key\n");
        return RunningGateway.start(database.uri(), "--config", config.toString());
    }

    private void mount(String version, X509Bundle identity) throws IOException {
        write(Files.createDirectory(folder.resolve(version)), identity);
        Path link = Files.createSymbolicLink(folder.resolve("..data_tmp"), Path.of(version));
        Files.move(link, folder.resolve("..data"), ATOMIC_MOVE);
    }

    private static void write(Path to, X509Bundle identity) throws IOException {
        Files.writeString(to.resolve("tls.crt"), identity.getCertificatePEM());
        Files.writeString(to.resolve("tls.key"), identity.getPrivateKeyPEM());
    }
}
