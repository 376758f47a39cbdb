package io.walnotify.hub.topology;

import java.time.Instant;

/**
 * Tells one running server from another.
 *
 * @param systemId the same for a primary and all its standbys
 */
public record ServerIdentity(long systemId, Instant startTime) {}
