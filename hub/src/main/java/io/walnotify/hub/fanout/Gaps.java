package io.walnotify.hub.fanout;

import io.walnotify.Printable;
import io.walnotify.hub.Denial;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells a listener, and for a named subscription the operator too, what it may have missed. For its listener's thread. */
final class Gaps {
    private static final Logger LOG = LoggerFactory.getLogger(Gaps.class);

    private final Hub hub;
    private final Listener listener;
    private String subscription = "";
    private List<String> warnings = List.of();
    /** A request may be admitted several times, and its gap counts once. */
    private String last = "";

    Gaps(Hub hub, Listener listener) {
        this.hub = hub;
        this.listener = listener;
    }

    void setSubscription(String name) {
        subscription = name;
    }

    /** Throws the cause, unless the listener is to go on. */
    void found(Denial cause, OnGap onGap) {
        String why = String.valueOf(cause.getMessage());
        String text = "subscription " + Printable.quote(subscription) + " may have missed notifications. " + why;
        if (!subscription.isEmpty() && !why.equals(last)) {
            last = why;
            hub.names.gaps.incrementAndGet();
            if (hub.names.logQuota().hasRoom()) {
                // As a task, since the hub's lock may be held.
                listener.executor().execute(() -> LOG.warn("Role {}: {}", Printable.quote(listener.role()), text));
            }
            if (onGap == OnGap.REPORT) {
                warn(text);
            }
        }
        if (onGap == OnGap.REFUSE) {
            throw cause;
        }
    }

    void transactionEnded() {
        last = "";
    }

    void warn(String text) {
        warnings = warnings.isEmpty() ? new ArrayList<>(1) : warnings;
        if (!warnings.contains(text)) {
            warnings.add(text);
        }
    }

    void takeWarnings(Consumer<String> out) {
        if (!warnings.isEmpty()) {
            warnings.forEach(out);
            warnings = List.of();
            last = "";
        }
    }
}
