package io.walnotify.replay;

import java.util.concurrent.locks.LockSupport;

/** Monotonic time, and waiting for it to pass. */
interface Ticker {
    Ticker SYSTEM = new Ticker() {
        @Override
        public long nanoTime() {
            return System.nanoTime();
        }

        @Override
        public void pause(long nanos) {
            LockSupport.parkNanos(nanos);
        }
    };

    long nanoTime();

    /** May return early. */
    void pause(long nanos);
}
