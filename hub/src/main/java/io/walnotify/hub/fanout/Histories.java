package io.walnotify.hub.fanout;

import io.walnotify.hub.history.History;

/**
 * What a hub keeps for listeners that resume.
 *
 * @param queue the limits for stock notifications that have no copy
 */
public record Histories(History wal, History.Limits queue) {}
