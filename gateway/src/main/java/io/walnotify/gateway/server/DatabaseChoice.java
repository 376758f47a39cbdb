package io.walnotify.gateway.server;

import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.Hear;
import io.walnotify.hub.topology.ServerState;
import io.walnotify.hub.wiring.FeedOptions;
import io.walnotify.hub.wiring.HistoryOptions;
import io.walnotify.hub.wiring.NotificationLogReader;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Which databases a gateway serves beside its own.
 *
 * @param named those that it serves from its start. If there are any, it serves no other
 * @param limit how many it may have open at once, beside those
 * @param logs by a database's name, the log that is read in place of a slot. Such a database is served from the start too
 */
public record DatabaseChoice(Set<String> named, int limit, Map<String, NotificationLogReader> logs) {
    boolean isNamed(String database) {
        return named.contains(database) || logs.containsKey(database);
    }

    Set<String> allNamed() {
        return Stream.concat(named.stream(), logs.keySet().stream()).collect(Collectors.toCollection(TreeSet::new));
    }

    /** Only a named database gets a durable slot, since that retains WAL. One that has neither that nor a log may lack walnotify. */
    FeedOptions feedOf(ServerState.Database database, FeedOptions own) {
        HistoryOptions kept = own.history();
        NotificationLogReader log = logs.get(database.name());
        SlotName slot = kept.slot() == null || !isNamed(database.name()) ? null : slotOf(kept.slot(), database);
        return new FeedOptions(
                own.server().withDatabase(database.name()),
                own.primary() == null ? null : own.primary().withDatabase(database.name()),
                own.hear() == Hear.BOTH && slot == null && log == null ? Hear.AUTO : own.hear(),
                own.maxStaleness(),
                own.gapKey(),
                new HistoryOptions(kept.length(), kept.size(), slot, log, kept.subscriptions()));
    }

    /** An OID has ten digits at most, and a slot's name 63 characters. */
    private static SlotName slotOf(SlotName own, ServerState.Database database) {
        String name = own.toString();
        if (name.length() > 52) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.OTHER, "With --databases, --slot may have 52 characters at most.");
        }
        return new SlotName(name + '_' + database.oid());
    }
}
