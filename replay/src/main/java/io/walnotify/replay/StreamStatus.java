package io.walnotify.replay;

import java.time.Duration;

/**
 * How a stream is doing.
 *
 * @param connected whether it holds its slot and is reading
 * @param reconnects how often it has lost a connection that it had
 * @param lagBytes the WAL between the last event handed over and the end of the server's log
 * @param lag the age of the oldest commit known and not yet handed over, by the server's clock against this one
 * @param stall how long the next transaction has been waiting to become visible on some server
 */
public record StreamStatus(boolean connected, long reconnects, long lagBytes, Duration lag, Duration stall) {}
