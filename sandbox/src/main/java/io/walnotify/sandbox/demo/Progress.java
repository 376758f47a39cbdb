package io.walnotify.sandbox.demo;

import java.io.PrintWriter;
import java.util.Locale;

/** Reports each step with the time since the demo began. Any thread may report. */
final class Progress {
    private final PrintWriter writer;
    private final long began = System.nanoTime();

    Progress(PrintWriter writer) {
        this.writer = writer;
    }

    void report(String step) {
        writer.println(String.format(Locale.ROOT, "[%4.1f s] %s", (System.nanoTime() - began) / 1e9, step));
        writer.flush();
    }
}
