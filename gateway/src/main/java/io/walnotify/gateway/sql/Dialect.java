package io.walnotify.gateway.sql;

import io.walnotify.gateway.protocol.Encoding;

/** The settings that decide how a server reads SQL text. */
public record Dialect(Encoding client, Encoding server, boolean standardConformingStrings) {}
