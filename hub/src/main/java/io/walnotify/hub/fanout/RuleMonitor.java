package io.walnotify.hub.fanout;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.walnotify.Lsn;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.channels.Rules;
import io.walnotify.hub.topology.Catalog;
import io.walnotify.reader.RuleTable;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a hub's {@link Rules} up to date. Any thread may use it.
 *
 * <p>A change of the rules sends a marker through each source, and a {@link Feed} reads them before it passes one. So what commits later
 * is judged by the new rules. Nothing announces a change of membership, so they are also read at intervals.
 */
public final class RuleMonitor {

    private static final Logger LOG = LoggerFactory.getLogger(RuleMonitor.class);

    /** A failure that may pass by itself closes channels after this long. */
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    private final Hub hub;
    private final Catalog catalog;
    private final Runnable onChange;
    private final Object lock = new Object();

    /** A standby's replay goes back when one of its backends crashes. What it shows before this place is out of date. */
    @GuardedBy("lock")
    private Lsn replayed = Lsn.ZERO;

    @GuardedBy("lock")
    private long lastRead;

    @GuardedBy("lock")
    private @Nullable RuleTable rows;

    @GuardedBy("lock")
    private long rowsReadAt;

    /** A reading that has failed may have been for a marker. */
    @GuardedBy("lock")
    private boolean mustReadRows;

    /** {@code onChange} is told when a feed has had them read. */
    public RuleMonitor(Hub hub, Catalog catalog, Runnable onChange) {
        this.onChange = onChange;
        this.hub = hub;
        this.catalog = catalog;
        lastRead = hub.clocks.nanoTime();
        hub.setRules(Rules.unknown("They have not been read yet."));
        hub.ruleMonitor = this;
    }

    /** Call it every second or so, while there are rules. Since markers announce their changes, the rows are read at 1,000 a second at most. */
    public void check() {
        synchronized (lock) {
            boolean rowsAreDue = rows == null
                    || mustReadRows
                    || hub.clocks.hasPassed(
                            Duration.ofMillis(
                                    rows.protections().size() + rows.grants().size()),
                            rowsReadAt);
            read(rowsAreDue ? null : rows)
                    .filter(failure -> isLasting(failure, lastRead))
                    .ifPresent(failure -> close(
                            rows != null
                                    ? hub.rules().withoutGrants(failure.getMessage())
                                    : Rules.unknown(failure.getMessage())));
        }
    }

    /** For a source that starts anew, and will bring the markers of all that its server has yet to show. */
    void acceptAnyReplay() {
        synchronized (lock) {
            replayed = Lsn.ZERO;
        }
    }

    /**
     * For when the rules may have changed before a {@link Clocks#nanoTime}. False if the caller has to wait and ask again.
     *
     * @param shown how far the server had come by then
     */
    boolean readChange(long since, Lsn shown) {
        synchronized (lock) {
            replayed = replayed.max(shown);
            Optional<WalNotifyException> failure = read(null);
            onChange.run();
            if (failure.isPresent() && isLasting(failure.get(), since)) {
                close(Rules.unknown(failure.get().getMessage()));
                return true;
            }
            return failure.isEmpty();
        }
    }

    private boolean isLasting(WalNotifyException failure, long since) {
        return failure.kind() != WalNotifyException.Kind.UNAVAILABLE || hub.clocks.hasPassed(PATIENCE, since);
    }

    private void close(Rules closed) {
        if (hub.rules().doubt().isEmpty()) {
            closed.doubt()
                    .ifPresent(cause -> LOG.warn(
                            "{}Channels are closed until their rules can be read. {}", catalog.subject(), cause));
        }
        hub.setRules(closed);
    }

    @GuardedBy("lock")
    private Optional<WalNotifyException> read(@Nullable RuleTable known) {
        try {
            RuleTable.Seen seen = catalog.use(probe -> probe.rules(known));
            if (!seen.replayed().equals(Lsn.ZERO) && replayed.isAfter(seen.replayed())) {
                throw new WalNotifyException(
                        WalNotifyException.Kind.UNAVAILABLE, "The standby's replay has gone back.");
            }
            replayed = seen.replayed().max(replayed);
            lastRead = hub.clocks.nanoTime();
            rows = seen.table();
            mustReadRows = false;
            rowsReadAt = known == null ? lastRead : rowsReadAt;
            hub.setRules(hub.rules().updatedTo(seen.table()));
            return Optional.empty();
        } catch (WalNotifyException e) {
            mustReadRows = true;
            return Optional.of(e);
        }
    }
}
