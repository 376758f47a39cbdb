package io.walnotify.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;

/** A shell process that cleans up a folder when it is told to, or when this JVM is gone. See {@code clean-up.sh}. */
final class CleanUpProcess {
    private final Path folder;
    private final Process shell;

    CleanUpProcess(Path folder) {
        this.folder = folder;
        try (var script = requireNonNull(CleanUpProcess.class.getResourceAsStream("clean-up.sh"))) {
            shell = new ProcessBuilder(
                            "/bin/sh", "-c", new String(script.readAllBytes(), UTF_8), "clean-up", folder.toString())
                    .redirectOutput(Redirect.DISCARD)
                    .redirectError(Redirect.DISCARD)
                    .start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Has the process sent a signal at clean-up, unless it has exited by then. */
    @SuppressWarnings("FutureReturnValueIgnored")
    void watch(Process process, Signal ending) throws IOException {
        Path entry = Files.createDirectories(folder.resolve("pids")).resolve(Long.toString(process.pid()));
        Files.writeString(entry, ending + "\n");
        process.onExit().thenRun(() -> entry.toFile().delete());
    }

    void run() {
        try {
            shell.getOutputStream().close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        if (shell.onExit().join().exitValue() != 0) {
            throw new SandboxException("Could not remove " + folder);
        }
    }
}
