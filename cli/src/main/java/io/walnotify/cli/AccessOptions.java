package io.walnotify.cli;

import io.netty.handler.ipfilter.IpSubnetFilterRule;
import io.walnotify.gateway.auth.AccessRules;
import io.walnotify.gateway.net.ClientTls;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** The gateway's options for who may connect. */
final class AccessOptions {
    @Spec(Spec.Target.MIXEE)
    CommandSpec spec;

    @Option(
            names = "--allow",
            paramLabel = "CIDR",
            split = ",",
            defaultValue = "127.0.0.0/8,::1",
            converter = Converters.Subnet.class,
            description = "The addresses that may connect. It may be repeated. Default: ${DEFAULT-VALUE}.")
    List<IpSubnetFilterRule> allowed;

    @Option(
            names = "--tls-cert",
            paramLabel = "FILE",
            description =
                    "A PEM certificate chain, with which to offer TLS. A renewed one is picked up without a restart.")
    @Nullable
    Path certificate;

    @Option(names = "--tls-key", paramLabel = "FILE", description = "Its private key, as unencrypted PKCS#8 in PEM.")
    @Nullable
    Path key;

    @Option(names = "--allow-plaintext", description = "Let remote clients connect without TLS.")
    boolean allowPlaintext;

    @Option(names = "--allow-trust", description = "Let a remote client in whom the server admits without a password.")
    boolean allowTrust;

    @Option(
            names = "--end-to-end-scram",
            description = "Never ask a client for its password in place of SCRAM. Unless the gateway has the server's "
                    + "certificate, TLS clients then need channel_binding=disable.")
    boolean endToEndScram;

    @Option(
            names = "--loopback-is-remote",
            description = "Treat clients on 127.0.0.1 and ::1 as remote, as when a proxy on this machine brings them.")
    boolean loopbackIsRemote;

    AccessRules access() {
        if ((certificate == null) != (key == null)) {
            throw new ParameterException(spec.commandLine(), "--tls-cert and --tls-key go together");
        }
        return new AccessRules(
                allowed,
                certificate == null || key == null ? null : new ClientTls(certificate, key),
                allowPlaintext,
                allowTrust,
                endToEndScram,
                loopbackIsRemote);
    }
}
