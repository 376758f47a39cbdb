package io.walnotify.sandbox;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;

/** POSIX signals. Java itself can send only two of them, so the shell sends these. */
enum Signal {
    HUP,
    INT,
    QUIT,
    TERM,
    KILL,
    STOP,
    CONT;

    /** Does nothing if the process has ended, since its pid may be another's by now. */
    void send(ProcessHandle process) {
        if (!process.isAlive()) {
            return;
        }
        try {
            new ProcessBuilder("/bin/sh", "-c", "kill -s " + name() + " " + process.pid())
                    .redirectError(Redirect.DISCARD)
                    .start()
                    .onExit()
                    .join();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
