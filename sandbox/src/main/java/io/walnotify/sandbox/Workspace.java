package io.walnotify.sandbox;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * A temporary folder and the processes started from it.
 *
 * <p>{@link #close} can come from a shutdown hook while other threads are still starting servers. So whatever makes
 * a file or a process does it inside {@link #whileOpen}, which closing waits for and then refuses. If the JVM dies
 * without closing, the {@link CleanUpProcess} cleans up alone.
 */
final class Workspace {
    private final Tuning tuning;
    private final Path root;
    private final CleanUpProcess cleanUp;
    private final Deque<Program> programs = new ConcurrentLinkedDeque<>();
    private final AtomicInteger serial = new AtomicInteger();
    private final ReadWriteLock closing = new ReentrantReadWriteLock();
    private volatile boolean closed;

    Workspace(Tuning tuning) {
        this.tuning = tuning;
        try {
            root = Files.createTempDirectory("walnotify-");
            cleanUp = new CleanUpProcess(root);
            letOthersEnter(root);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    Tuning tuning() {
        return tuning;
    }

    Path root() {
        return root;
    }

    boolean isOpen() {
        return !closed;
    }

    /** Makes a folder whose name is unique here. */
    Path newFolder(String name) {
        String unique = name.replaceAll("[^\\w.-]", "_") + "-" + serial.incrementAndGet();
        return whileOpen(() -> letOthersEnter(Files.createDirectory(root.resolve(unique))));
    }

    /** Starts a process, to be ended with the given signal if it is still running at close. */
    Program launch(String name, List<String> command, Map<String, String> environment, Signal ending) {
        Path output = newFolder(name + "-output");
        Path stdout = output.resolve("stdout");
        Path stderr = output.resolve("stderr");
        var builder = new ProcessBuilder(command)
                .directory(root.toFile())
                .redirectInput(new File("/dev/null"))
                .redirectOutput(stdout.toFile())
                .redirectError(stderr.toFile());
        // The user's own libpq settings point at servers that are not ours.
        builder.environment().keySet().removeIf(variable -> variable.startsWith("PG"));
        builder.environment().putAll(environment);
        return whileOpen(() -> {
            Process process = builder.start();
            var program = new Program(name, process, stdout, stderr, ending);
            programs.push(program);
            cleanUp.watch(process, ending);
            return program;
        });
    }

    /** Runs a command that is expected to succeed. */
    void run(String name, List<String> command, Map<String, String> environment) {
        Program program = launch(name, command, environment, Signal.TERM);
        int code = program.awaitExit(WaitLimit.SERVER.limit());
        if (code != 0) {
            throw SandboxException.withLog(name + " exited with " + code, program.output(), null);
        }
    }

    /** Work that makes files or processes. */
    @FunctionalInterface
    interface Work<T> {
        T run() throws IOException;
    }

    <T> T whileOpen(Work<T> work) {
        closing.readLock().lock();
        try {
            if (closed) {
                throw new SandboxException("The sandbox is closed");
            }
            return work.run();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            closing.readLock().unlock();
        }
    }

    void close() {
        closing.writeLock().lock();
        try {
            if (!closed) {
                closed = true;
                endEverything();
            }
        } finally {
            closing.writeLock().unlock();
        }
    }

    private void endEverything() {
        try {
            programs.forEach(Program::end);
        } finally {
            cleanUp.run();
        }
    }

    /** PostgreSQL may run as another user, who has to reach its files but need not list them. */
    private static Path letOthersEnter(Path folder) throws IOException {
        return Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwx--x--x"));
    }
}
