package io.walnotify.bench.load;

/** Checks that one receiver gets each writer's notifications once and in order. A run that fails this has no result. */
public final class Ledger {
    private final int[] next;

    public Ledger(int writers) {
        next = new int[writers];
    }

    /** Takes the {@link Stamp} at an index. */
    public void arrived(byte[] bytes, int at) {
        int writer = Stamp.writer(bytes, at);
        int sequence = Stamp.sequence(bytes, at);
        if (sequence != next[writer]) {
            throw new IllegalStateException(
                    "Notification " + sequence + " of writer " + writer + " arrived in place of " + next[writer]);
        }
        next[writer]++;
    }

    public void requireAll(int writer, int sent) {
        if (next[writer] != sent) {
            throw new IllegalStateException(
                    next[writer] + " notifications of writer " + writer + " arrived in place of " + sent);
        }
    }
}
