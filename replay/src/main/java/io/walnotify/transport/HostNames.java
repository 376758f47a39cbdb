package io.walnotify.transport;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.security.cert.CertificateException;
import java.security.cert.CertificateParsingException;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.naming.InvalidNameException;
import javax.naming.ldap.LdapName;

/** Matches a host against a certificate by libpq's rules. Unlike those of HTTPS, they let the common name stand for an address. */
final class HostNames {
    private static final int DNS_NAME = 2;
    private static final int IP_ADDRESS = 7;

    private HostNames() {}

    static boolean isAddress(String host) {
        return host.contains(":") || host.matches("\\d{1,3}(\\.\\d{1,3}){3}");
    }

    static void verify(String host, X509Certificate certificate) throws CertificateException {
        List<String> names = alternativeNames(certificate, DNS_NAME);
        List<String> addresses = alternativeNames(certificate, IP_ADDRESS);
        try {
            if ((isAddress(host) ? addresses : names).isEmpty()) {
                new LdapName(certificate.getSubjectX500Principal().getName())
                        .getRdns().stream()
                                .filter(part -> part.getType().equalsIgnoreCase("CN"))
                                .limit(1)
                                .forEach(part -> names.add(part.getValue().toString()));
            }
            if (names.stream().anyMatch(name -> matches(name, host))
                    || (isAddress(host)
                            && addresses.contains(InetAddress.getByName(host).getHostAddress()))) {
                return;
            }
        } catch (InvalidNameException | UnknownHostException e) {
            throw new CertificateException(e.getMessage(), e);
        }
        names.addAll(addresses);
        throw new CertificateException(
                "the server's certificate is for " + String.join(", ", names) + ", and not for " + host);
    }

    /** A wildcard stands for exactly one label, the first. */
    private static boolean matches(String name, String host) {
        int dot = host.indexOf('.');
        return name.equalsIgnoreCase(host)
                || (dot > 0 && name.length() > 2 && name.equalsIgnoreCase("*" + host.substring(dot)));
    }

    private static List<String> alternativeNames(X509Certificate certificate, int type)
            throws CertificateParsingException {
        return Stream.ofNullable(certificate.getSubjectAlternativeNames())
                .flatMap(Collection::stream)
                .filter(name -> name.get(0).equals(type))
                .map(name -> name.get(1).toString())
                .collect(Collectors.toCollection(ArrayList::new));
    }
}
