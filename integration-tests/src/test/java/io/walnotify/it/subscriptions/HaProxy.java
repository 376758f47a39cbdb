package io.walnotify.it.subscriptions;

import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.Shared;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** HAProxy as {@code .ci/run} has unpacked it, with the settings in the manual. */
record HaProxy(Program program, int port) implements AutoCloseable {
    static HaProxy start(Path folder, List<Integer> ports, List<Exporter> health) throws IOException {
        int port = Shared.SANDBOX.freePort();
        String settings = Pattern.compile("(?s)```\n(listen walnotify.*?)```")
                .matcher(Files.readString(Checkout.root().resolve("docs/resuming.md")))
                .results()
                .findFirst()
                .orElseThrow()
                .group(1)
                .replace("bind :6432", "bind 127.0.0.1:" + port);
        for (int i = 0; i < ports.size(); i++) {
            settings = settings.replace(
                    "gateway-" + (i + 1) + ":6432 check port 9187",
                    "127.0.0.1:" + ports.get(i) + " check port " + health.get(i).port());
        }
        Path file = Files.writeString(folder.resolve("haproxy.cfg"), "global\n    maxconn 100\n" + settings);
        Path binary = Checkout.root().resolve("integration-tests/target/debian/usr/sbin/haproxy");
        return new HaProxy(
                Shared.SANDBOX.launch("haproxy", List.of(binary.toString(), "-db", "-f", file.toString()), Map.of()),
                port);
    }

    @Override
    public void close() {
        program.kill();
    }
}
