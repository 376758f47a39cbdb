package io.walnotify.gateway.net;

import io.walnotify.gateway.protocol.Refusal;

/** An event for a client's socket: the connection is to end, with this cause, as soon as it is between transactions. */
public record Drain(Refusal cause) {}
