package io.walnotify.hub.keeper;

import io.walnotify.DatabaseUrl;
import io.walnotify.hub.named.SubscriptionName;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The I/O of a {@link PlaceKeeper}: one connection to the tables on the primary. After a {@link io.walnotify.WalNotifyException}, it has to connect
 * again. One of kind INSTALLATION says why it cannot keep places there.
 */
public interface PlaceStore extends AutoCloseable {
    /** In place of a holder's id. */
    long NOBODY = 0;

    /**
     * Who has a name, and which holder is to give it up.
     *
     * @param taken tells which of two sessions has taken the name later. It follows the clock, so that it does even after a failover has
     *     lost some of them
     */
    record Row(long holder, long contested, long taken) {
        public Row released() {
            return new Row(NOBODY, NOBODY, taken);
        }

        Row withContested(long other) {
            return new Row(holder, other, taken);
        }
    }

    /**
     * What a keeper asks for in each round.
     *
     * @param inUse whether there is any subscription
     * @param others it changes when another holder has announced something, and is zero if there is none
     * @param contested the names that this holder is to give up
     */
    record News(boolean inUse, long others, Set<SubscriptionName> contested) {}

    /** {@code place} is null for a channel that follows. */
    record Stored(
            SubscriptionName name, String channel, @Nullable String place) {}

    void connect(DatabaseUrl primary, long holder);

    /** Whether the tables are there. */
    boolean exists();

    void create();

    News news();

    int countHeld();

    /** The roles get equal parts, where there are more. */
    Set<String> channels(int most);

    /** Takes the names from holders that are gone, and drops what has not been used for this long. */
    void sweep(Duration expiry);

    /** Begins a transaction, and locks the rows that there are. */
    Map<SubscriptionName, Row> lock(Collection<SubscriptionName> names);

    boolean isConnected(long holder);

    int countOf(long role);

    /** Returns the names that nobody else has added meanwhile. */
    Set<SubscriptionName> add(Map<SubscriptionName, Row> rows);

    /** Where the holder changes, the channels that follow are first given the last holder's common place as their own. */
    void assign(Map<SubscriptionName, Row> rows);

    /** The places of as many of the names as it can read at once, and at least of one. */
    Map<SubscriptionName, Map<String, String>> places(Collection<SubscriptionName> names);

    void store(List<Stored> places);

    /** The same, for the channels that have no place. */
    void storeIfMissing(List<Stored> places);

    void forget(List<Stored> channels);

    /** Stores this holder's common place, and how many announcements it has made. */
    void storeHolder(@Nullable String place, long announcements);

    void commit();

    @Override
    void close();
}
