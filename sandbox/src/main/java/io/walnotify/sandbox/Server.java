package io.walnotify.sandbox;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A program that can be started again after it has ended, with one log over all its runs. */
final class Server {
    private final String name;
    private final Supplier<Program> launcher;
    private final List<Program> runs = new CopyOnWriteArrayList<>();

    Server(String name, Supplier<Program> launcher) {
        this.name = name;
        this.launcher = launcher;
    }

    /** The latest run. */
    Program program() {
        return runs.get(runs.size() - 1);
    }

    synchronized void start(Callable<Boolean> ready) {
        if (!runs.isEmpty() && program().isAlive()) {
            throw new SandboxException(name + " is already running");
        }
        runs.add(launcher.get());
        await("start", ready);
    }

    void stop(Signal signal) {
        program().send(signal);
        program().thaw();
        program().awaitExit(WaitLimit.SERVER.limit());
    }

    /** Waits for the server to do something, and fails at once if it exits instead. */
    void await(String action, Callable<Boolean> done) {
        boolean inTime = WaitLimit.SERVER.until(() -> {
            if (!program().isAlive()) {
                throw failure("exited before it could " + action, null);
            }
            return done.call();
        });
        if (!inTime) {
            throw failure(
                    "did not " + action + " within " + WaitLimit.SERVER.limit().toSeconds() + " s", null);
        }
    }

    String log() {
        return runs.stream().map(Program::output).collect(joining());
    }

    SandboxException failure(String problem, @Nullable Throwable cause) {
        return SandboxException.withLog(name + " " + problem, log(), cause);
    }
}
