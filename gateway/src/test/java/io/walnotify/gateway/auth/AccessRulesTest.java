package io.walnotify.gateway.auth;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.handler.ipfilter.IpFilterRuleType;
import io.netty.handler.ipfilter.IpSubnetFilterRule;
import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AccessRulesTest {
    @ParameterizedTest
    @CsvSource({
        "192.0.2.0, 24, 192.0.2.255, true",
        "192.0.2.77, 24, 192.0.2.1, true",
        "192.0.2.0, 24, 192.0.3.0, false",
        "192.0.2.0, 24, ::ffff:192.0.2.1, true",
        "0.0.0.0, 0, 203.0.113.1, true",
        "0.0.0.0, 0, 2001:db8::1, false",
        "::, 0, 2001:db8::1, true",
        "::, 0, fd00::1, true",
        "::1, 128, ::1, true",
        "::1, 128, 0.0.0.1, false",
        "2001:db8::, 32, 2001:db8:ffff::1, true",
        "2001:db8::, 32, 2001:db9::1, false",
        "fd00::, 8, fdff::1, true",
        "fd00::, 8, fe80::1, false",
        "8000::, 1, 2001:db8::1, false",
        "::, 1, fd00::1, false",
        "2000::, 3, fd00::1, false"
    })
    void aRangeAdmitsItsOwnAddressesOnly(String network, int bits, String client, boolean admitted) {
        var rule = new IpSubnetFilterRule(at(network).getAddress(), bits, IpFilterRuleType.ACCEPT);

        assertThat(new AccessRules(List.of(rule), null, false, false, false, false).admits(at(client)))
                .isEqualTo(admitted);
    }

    @ParameterizedTest
    @CsvSource({"127.0.0.1, false", "::1, false", "127.0.0.2, true", "192.0.2.1, true", "::2, true"})
    void onlyTwoAddressesAreLocal(String client, boolean remote) {
        assertThat(new AccessRules(List.of(), null, false, false, false, false).isRemote(at(client)))
                .isEqualTo(remote);
        assertThat(new AccessRules(List.of(), null, false, false, false, true).isRemote(at(client)))
                .isTrue();
    }

    private static InetSocketAddress at(String address) {
        return new InetSocketAddress(NetUtil.createInetAddressFromIpAddressString(address), 0);
    }
}
