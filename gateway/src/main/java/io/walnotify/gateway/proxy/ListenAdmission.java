package io.walnotify.gateway.proxy;

import io.walnotify.gateway.fanout.SubscriberRegistry;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Message;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Decides whether a request with a LISTEN may run. It has to wait until the source carries its channels. */
public final class ListenAdmission {
    /** What to do with the request. */
    public enum Verdict {
        SERVE,
        /** Offer it again when the connection is next woken. */
        WAIT,
        REFUSE
    }

    private static final String NOT_IN_PREREQUISITE_STATE = "55000";
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    private final ConnectionPair connection;
    private final SubscriberRegistry registry;
    private final Supplier<@Nullable String> outage;
    private @Nullable CompletableFuture<?> awaited;
    private String lastRefusal = "";

    /** {@code outage} says why no LISTEN can be served just now. */
    ListenAdmission(ConnectionPair connection, SubscriberRegistry registry, Supplier<@Nullable String> outage) {
        this.connection = connection;
        this.registry = registry;
        this.outage = outage;
    }

    /** Whether the last verdict was to wait, and would be again. */
    public boolean isWaiting() {
        return awaited != null && !awaited.isDone();
    }

    public Verdict admit(List<String> channels) {
        if (channels.isEmpty()) {
            return Verdict.SERVE;
        }
        CompletableFuture<?> earlier = awaited;
        awaited = null;
        String refusal = outage.get();
        if (refusal == null) {
            CompletableFuture<?> inForce =
                    earlier != null && earlier.isCompletedExceptionally() ? earlier : registry.subscribe(channels);
            if (!inForce.isDone()) {
                await(inForce.copy());
                return Verdict.WAIT;
            }
            refusal = inForce.handle((done, failure) -> Optional.ofNullable(failure))
                    .join()
                    .map(failure -> "LISTEN is refused. " + failure.getMessage())
                    .orElse(null);
        }
        lastRefusal = refusal == null ? lastRefusal : refusal;
        return refusal == null ? Verdict.SERVE : Verdict.REFUSE;
    }

    private void await(CompletableFuture<?> inForce) {
        awaited = inForce;
        Future<?> deadline = connection.schedule(
                TIMEOUT,
                () -> inForce.completeExceptionally(new TimeoutException(
                        "The gateway's own LISTEN on the primary has not taken effect on this server within "
                                + TIMEOUT.toSeconds() + " s. The standby may be behind.")));
        inForce.whenCompleteAsync(
                (done, failure) -> {
                    deadline.cancel(false);
                    connection.wake();
                },
                connection.client().eventLoop());
    }

    /** Whether the source carries these channels already. It is asked for those that it does not. */
    boolean isInForce(Collection<String> channels) {
        CompletableFuture<?> inForce = registry.subscribe(channels);
        return inForce.isDone() && !inForce.isCompletedExceptionally();
    }

    /** The error for the last LISTEN that was refused. */
    public Message refusal() {
        return Backend.error(
                "ERROR",
                NOT_IN_PREREQUISITE_STATE,
                lastRefusal,
                connection.parameters().encoding());
    }
}
