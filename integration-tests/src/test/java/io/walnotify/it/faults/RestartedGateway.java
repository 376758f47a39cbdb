package io.walnotify.it.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.sandbox.Tuning;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** A gateway that is killed, and started again on the same port. */
final class RestartedGateway implements AutoCloseable {
    final String name;
    private final int port = Shared.SANDBOX.freePort();
    private volatile String url;
    private final List<String> options;
    final Set<Integer> delivered = ConcurrentHashMap.newKeySet();
    private final StringBuilder earlierLogs = new StringBuilder();
    private volatile RunningGateway running;

    RestartedGateway(String name, String url, String... options) {
        this.name = name;
        this.url = url;
        this.options = List.of(options);
        start();
    }

    /** It serves queries by then, but may not be ready for LISTEN. */
    void start() {
        running = RunningGateway.startProcess(
                "-Xmx768m " + String.join(" ", Tuning.SHORT_LIVED.jvmOptions()), "Serving ", port, url, options);
    }

    void kill() {
        running.kill();
        earlierLogs.append(running.command().log());
    }

    /** Starts it again in front of another server, and returns the URL that it had. {@link #delivered} starts anew. */
    String moveTo(String other) {
        String former = url;
        kill();
        url = other;
        delivered.clear();
        start();
        return former;
    }

    Client connect(String... parameters) {
        return running.connect(Stream.concat(Stream.of("socketTimeout=10"), Stream.of(parameters))
                .toArray(String[]::new));
    }

    String log() {
        return earlierLogs + running.command().log();
    }

    @Override
    public void close() {
        running.close();
        assertThat(earlierLogs).doesNotContain("ERROR", "Exception");
    }
}
