package io.walnotify.gateway.proxy;

import org.jspecify.annotations.Nullable;

/** The server process behind a session. */
public sealed interface SessionBackend {
    /** Null unless the session's connection leads to a pooler, or to another server than the feed's. */
    default @Nullable Pooled pooler() {
        return null;
    }

    /** The session keeps one backend, and with it any LISTEN that a primary was sent. */
    record Own() implements SessionBackend {}

    /**
     * A pooler may give each transaction another, so nothing of the session's may be left there.
     *
     * @param database the feed's, for which the pooler may have another name
     */
    record Pooled(String database, PoolerChecks checks) implements SessionBackend {
        @Override
        public Pooled pooler() {
            return this;
        }
    }

    /** The session gives its backend back once it is idle, and the gateway answers it from then on. */
    record None(SessionBackend meanwhile) implements SessionBackend {
        @Override
        public @Nullable Pooled pooler() {
            return meanwhile.pooler();
        }
    }
}
