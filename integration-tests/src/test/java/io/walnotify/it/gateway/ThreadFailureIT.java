package io.walnotify.it.gateway;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.cli.Main;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.RunningCommand;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.condition.EnabledOnJre;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A gateway that loses a thread which delivery or health depends on ends, and its listeners with it. */
@EnabledOnJre(value = JRE.JAVA_17, disabledReason = "Later versions cannot stop a thread")
class ThreadFailureIT {
    @AutoClose
    private static final Database PRIMARY = Database.installed();

    @TempDir
    Path folder;

    /** Runs a command, and throws an error in one of its threads once a file exists. */
    static final class WithFailingThread {
        @SuppressWarnings({"deprecation", "removal"})
        public static void main(String[] args) {
            new Thread(() -> {
                        Wait.withinLimit().until(() -> Files.exists(Path.of(args[0])));
                        Thread.getAllStackTraces().keySet().stream()
                                .filter(thread -> thread.getName().equals(args[1]))
                                .forEach(Thread::stop);
                    })
                    .start();
            Main.main(Arrays.copyOfRange(args, 2, args.length));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"walnotify-wal-feed", "walnotify-server-monitor", "HTTP-Dispatcher"})
    void theProcessEndsAndSaysWhy(String thread) throws IOException {
        Path trigger = folder.resolve("now");
        int port = Shared.SANDBOX.freePort();
        Program program = Shared.SANDBOX.launch(
                "walnotify",
                List.of(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        System.getProperty("java.class.path"),
                        WithFailingThread.class.getName(),
                        trigger.toString(),
                        thread,
                        "gateway",
                        "--db=" + PRIMARY.uri(),
                        "--port=" + port,
                        new Exporter().option()),
                Map.of());
        var command = new RunningCommand.InChildProcess(program).awaitLog("Serving LISTEN");
        try (Client listener =
                new RunningGateway(command, port, PRIMARY.name()).connect().execute("LISTEN c")) {
            Files.createFile(trigger);

            assertThatThrownBy(() -> listener.awaitHeard(1)).isInstanceOf(Client.Refused.class);
            assertThat(program.awaitExit(Wait.LIMIT)).isOne();
            assertThat(program.stderr()).contains("has failed", "ThreadDeath");
        }
    }
}
