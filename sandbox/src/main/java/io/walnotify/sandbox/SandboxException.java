package io.walnotify.sandbox;

import org.jspecify.annotations.Nullable;

/** A server or program did not do what was asked. Where there is a log, the message ends with its last lines. */
public final class SandboxException extends RuntimeException {
    private static final long serialVersionUID = 1L;
    private static final int TAIL_LINES = 40;

    SandboxException(String problem) {
        super(problem);
    }

    public SandboxException(String problem, @Nullable Throwable cause) {
        super(problem, cause);
    }

    public static SandboxException withLog(String problem, String log, @Nullable Throwable cause) {
        var lines = log.lines().toList();
        var tail = lines.subList(Math.max(0, lines.size() - TAIL_LINES), lines.size());
        return new SandboxException(problem + "\nThe log ends with:\n" + String.join("\n", tail), cause);
    }
}
