package io.walnotify.hub.fanout;

import io.walnotify.hub.Denial;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/**
 * Who subscribes, and how the hub reaches them. Both actions are run by the executor, as all calls of the subscription are.
 *
 * @param wake called when there is something to deliver, or the server has been promoted
 * @param end called when the listener must be told that it will miss something
 */
public record Listener(String role, Executor executor, Runnable wake, Consumer<Denial> end) {}
