package io.walnotify.gateway.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.embedded.EmbeddedChannel;
import io.walnotify.gateway.protocol.Startup;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ConnectionReportTest {
    @Test
    void countsEveryClientButListsAThousandWithNamesOfBoundedLength() {
        List<EmbeddedChannel> clients =
                Stream.generate(() -> loggedIn("🐘".repeat(2000))).limit(1005).toList();

        var asked = ConnectionReport.of(List.copyOf(clients), null);
        clients.forEach(EmbeddedChannel::runPendingTasks);

        assertThat(asked).isCompleted();
        assertThat(asked.join().total()).isEqualTo(1005);
        assertThat(asked.join().connections())
                .hasSize(1000)
                .extracting(connection -> connection.login().application())
                .containsOnly("🐘".repeat(63));
    }

    private static EmbeddedChannel loggedIn(String application) {
        EmbeddedChannel client = new EmbeddedChannel() {
            @Override
            protected SocketAddress remoteAddress0() {
                return new InetSocketAddress(InetAddress.getLoopbackAddress(), 1);
            }
        };
        byte[] fields = ("user\0alice\0application_name\0" + application + "\0\0").getBytes(UTF_8);
        ConnectedClient.loggedIn(
                client,
                new Startup(ByteBuffer.allocate(8 + fields.length)
                        .putInt(8 + fields.length)
                        .putInt(3 << 16)
                        .put(fields)
                        .array()));
        return client;
    }
}
