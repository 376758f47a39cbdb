/**
 * Where notifications come from, and how stale they are. A {@link Source} reports {@link SourceEvent}s a step at a time, the
 * {@link Supervisor} connects it again after a break, and the {@link VisibilityGate} holds what the clients' server does not show yet.
 */
@NullMarked
package io.walnotify.hub.source;

import org.jspecify.annotations.NullMarked;
