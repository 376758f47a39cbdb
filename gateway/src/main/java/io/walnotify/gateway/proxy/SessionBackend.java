package io.walnotify.gateway.proxy;

/** The server process behind a session. */
public sealed interface SessionBackend {
    /** The session keeps one backend, and with it any LISTEN that a primary was sent. */
    record Own() implements SessionBackend {}

    /** A pooler may give each transaction another. */
    record Pooled() implements SessionBackend {}

    /** The session gives its backend back once it is idle, and the gateway answers it from then on. */
    record None() implements SessionBackend {}
}
