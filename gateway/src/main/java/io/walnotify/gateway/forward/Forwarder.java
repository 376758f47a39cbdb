package io.walnotify.gateway.forward;

import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The way to the primary for the notifications of a standby's clients. */
@FunctionalInterface
public interface Forwarder {
    /** Completes empty once the primary has committed them. They are one transaction's, or a single unordered one. */
    CompletableFuture<Optional<Failure>> commit(List<Outgoing> notifications);
}
