/**
 * Real PostgreSQL, Kafka and Connect servers on loopback, each in its own process. Start at {@link
 * io.walnotify.sandbox.Sandbox}.
 */
@NullMarked
package io.walnotify.sandbox;

import org.jspecify.annotations.NullMarked;
