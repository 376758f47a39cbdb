package io.walnotify.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A child process. Its output goes to files, so it never blocks on a full pipe. */
public final class Program {
    private final String name;
    private final Process process;
    private final Path stdout;
    private final Path stderr;
    private final Signal ending;

    Program(String name, Process process, Path stdout, Path stderr, Signal ending) {
        this.name = name;
        this.process = process;
        this.stdout = stdout;
        this.stderr = stderr;
        this.ending = ending;
    }

    public long pid() {
        return process.pid();
    }

    public boolean isAlive() {
        return process.isAlive();
    }

    /** Standard output so far. */
    public String stdout() {
        return read(stdout);
    }

    /** Standard error so far. */
    public String stderr() {
        return read(stderr);
    }

    /** Returns the exit code, which is 128 plus the signal's number if a signal ended the process. */
    public int awaitExit(Duration limit) {
        try {
            if (!process.waitFor(limit.toMillis(), TimeUnit.MILLISECONDS)) {
                throw SandboxException.withLog(name + " did not exit within " + limit, output(), null);
            }
            return process.exitValue();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new SandboxException("Interrupted while waiting for " + name, e);
        }
    }

    /** Sends SIGINT, as Ctrl-C does. */
    public void interrupt() {
        send(Signal.INT);
    }

    /** Sends SIGTERM. */
    public void terminate() {
        process.destroy();
    }

    /** Sends SIGKILL to this process alone, and waits until it is gone. */
    public void kill() {
        process.destroyForcibly().onExit().join();
    }

    /** Sends SIGSTOP: the process keeps its sockets open but answers nothing. */
    public void freeze() {
        send(Signal.STOP);
    }

    /** Sends SIGCONT. */
    public void thaw() {
        send(Signal.CONT);
    }

    void send(Signal signal) {
        signal.send(process.toHandle());
    }

    String output() {
        return stdout() + stderr();
    }

    /** Sends SIGKILL to the process and all below it. It is frozen first, so that it cannot fork or react. */
    void killWithDescendants() {
        freeze();
        killWith(descendants());
    }

    /** Lets the process clean up after itself, then kills whatever is left of it. */
    void end() {
        if (!isAlive()) {
            return;
        }
        List<ProcessHandle> descendants = descendants();
        send(ending);
        thaw();
        // Unlike waitFor, join also works on a thread that has been interrupted.
        process.onExit()
                .completeOnTimeout(process, WaitLimit.SIGNAL.limit().toMillis(), TimeUnit.MILLISECONDS)
                .join();
        killWith(descendants);
    }

    private List<ProcessHandle> descendants() {
        return isAlive() ? process.descendants().toList() : List.of();
    }

    private void killWith(List<ProcessHandle> descendants) {
        descendants.forEach(ProcessHandle::destroyForcibly);
        kill();
        if (!WaitLimit.SIGNAL.until(() -> descendants.stream().noneMatch(Program::isRunning))) {
            throw new SandboxException("A child of " + name + " outlived SIGKILL");
        }
    }

    /** An orphan counts as alive until init collects it, which in a container may be never. It has no command. */
    private static boolean isRunning(ProcessHandle process) {
        return process.isAlive() && process.info().commandLine().isPresent();
    }

    private static String read(Path file) {
        try {
            // Not readString, which refuses a character that is only half written.
            return new String(Files.readAllBytes(file), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
