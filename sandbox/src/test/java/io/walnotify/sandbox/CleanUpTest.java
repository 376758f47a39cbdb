package io.walnotify.sandbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class CleanUpTest {
    private static final Duration LIMIT = Duration.ofSeconds(60);

    @AutoClose
    private final Sandbox outer = Sandbox.open();

    @Test
    void closeLeavesNothingOfACrashedServerOrAFrozenProgram() throws IOException {
        Footprint footprint;
        var sandbox = Sandbox.open();
        try (sandbox) {
            Postgres postgres = sandbox.primary();
            sandbox.launch("parent", List.of("sh", "-c", "sleep 600 & wait"), Map.of())
                    .freeze();
            footprint = footprint(postgres.dataDirectory(), ProcessHandle.current());
            postgres.kill();
        }
        assertGone(footprint);
        assertThatThrownBy(sandbox::kafka).hasMessage("The sandbox is closed");
    }

    @Test
    void ctrlCLeavesNothing() throws IOException {
        Program probe = outer.launch("probe", List.of("sh", "-c", "kill -s INT $$"), Map.of());
        assumeTrue(probe.awaitExit(LIMIT) != 0, "a shell's background job ignores SIGINT, as do its children");
        Program owner = startOwner();
        Footprint footprint = footprint(owner);

        owner.interrupt();

        assertThat(owner.awaitExit(LIMIT)).isEqualTo(130);
        assertGone(footprint);
    }

    @Test
    void aKilledJvmLeavesNothing() throws IOException {
        Program owner = startOwner();
        Footprint footprint = footprint(owner);

        owner.kill();

        await().atMost(LIMIT).untilAsserted(() -> assertGone(footprint));
    }

    /** Opens a sandbox in a JVM of its own, and never closes it. */
    static final class Owner {
        public static void main(String[] args) throws InterruptedException {
            System.out.println(Sandbox.open().primary().dataDirectory());
            new CountDownLatch(1).await();
        }
    }

    private Program startOwner() {
        var command = List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:-UsePerfData",
                "-Dwalnotify.checkout=" + Checkout.root(),
                "-cp",
                System.getProperty("java.class.path"),
                Owner.class.getName());
        Program owner = outer.launch("owner", command, Map.of());
        await().atMost(LIMIT).until(() -> owner.stdout().endsWith("\n") || !owner.isAlive());
        assertThat(owner.isAlive()).as(owner.stderr()).isTrue();
        return owner;
    }

    private record Footprint(Path folder, List<ProcessHandle> processes, String segment) {}

    private Footprint footprint(Program owner) throws IOException {
        return footprint(
                Path.of(owner.stdout().strip()), ProcessHandle.of(owner.pid()).orElseThrow());
    }

    private Footprint footprint(Path data, ProcessHandle owner) throws IOException {
        String segment = Files.readAllLines(data.resolve("postmaster.pid"))
                .get(6)
                .strip()
                .split(" +")[1];
        assertThat(segments()).contains(segment);
        var processes = owner.descendants()
                .filter(process ->
                        !commandLine(process).contains(outer.directory().toString()))
                .toList();
        assertThat(processes).hasSizeGreaterThan(3);
        return new Footprint(data.getParent(), processes, segment);
    }

    private void assertGone(Footprint footprint) {
        assertThat(footprint.folder()).doesNotExist();
        assertThat(footprint.processes())
                .allMatch(process -> commandLine(process).isEmpty());
        assertThat(segments()).doesNotContain(footprint.segment());
    }

    /** Empty once the process has ended, even if nobody has collected it. */
    private static String commandLine(ProcessHandle process) {
        return process.info().commandLine().orElse("");
    }

    /** The ids of the System V shared memory segments, which ipcs prints in its second column. */
    private List<String> segments() {
        Program ipcs = outer.launch("ipcs", List.of("ipcs", "-m"), Map.of());
        assertThat(ipcs.awaitExit(LIMIT)).isZero();
        return ipcs.stdout()
                .lines()
                .map(line -> line.split(" +"))
                .filter(columns -> columns.length > 1)
                .map(columns -> columns[1])
                .toList();
    }
}
