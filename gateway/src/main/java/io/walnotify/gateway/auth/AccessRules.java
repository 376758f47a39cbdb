package io.walnotify.gateway.auth;

import io.netty.handler.ipfilter.IpSubnetFilterRule;
import io.netty.util.NetUtil;
import io.walnotify.gateway.net.ClientTls;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Refusal;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Who may connect, and how. The server's pg_hba.conf sees only the gateway's address, so it cannot decide this.
 *
 * @param tls null if the gateway has no certificate
 * @param allowPlaintext whether a remote client may do without TLS
 * @param allowTrust whether a remote client may be let in by the server without a challenge
 * @param endToEndScram whether SCRAM is passed through even where that fails for clients that bind the channel
 * @param loopbackIsRemote whether no client counts as local, as behind a proxy on the same machine
 */
public record AccessRules(
        List<IpSubnetFilterRule> allowed,
        @Nullable ClientTls tls,
        boolean allowPlaintext,
        boolean allowTrust,
        boolean endToEndScram,
        boolean loopbackIsRemote) {

    public boolean admits(InetSocketAddress client) {
        return allowed.stream().anyMatch(subnet -> subnet.matches(client));
    }

    public static Refusal notAllowed(InetSocketAddress client) {
        return new Refusal(
                Cause.ADDRESS_NOT_ALLOWED,
                "address " + NetUtil.toAddressString(client.getAddress()) + " is not allowed (--allow)");
    }

    /** Local are the two addresses that a default pg_hba.conf takes as local: 127.0.0.1 and ::1. */
    public boolean isRemote(InetSocketAddress client) {
        InetAddress address = client.getAddress();
        return loopbackIsRemote || (!address.equals(NetUtil.LOCALHOST4) && !address.equals(NetUtil.LOCALHOST6));
    }
}
