package io.walnotify.gateway.simulation;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.keeper.PlaceStore;
import io.walnotify.hub.keeper.PlaceStore.Row;
import io.walnotify.hub.keeper.PlaceStore.Stored;
import io.walnotify.hub.named.SubscriptionName;
import java.time.Duration;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** One gateway's connection to the tables of subscriptions. What it commits is in the WAL, and so is lost with that. */
final class PlaceTables implements PlaceStore {
    private record Key(SubscriptionName name, String channel) {}

    private record Common(String place, long announcements) {}

    record Content(Map<SubscriptionName, Row> names, Map<Key, String> places, Map<Long, Common> holders) {
        Set<String> channels() {
            return places.keySet().stream().map(Key::channel).collect(Collectors.toSet());
        }

        Content copy() {
            return new Content(new LinkedHashMap<>(names), new LinkedHashMap<>(places), new LinkedHashMap<>(holders));
        }
    }

    private final Cluster cluster;
    private Server server;
    private int incarnation;
    private long holder;
    private Content changed;

    /** Whether its next commit is to take effect, and its answer to be lost. */
    boolean losesAnswer;

    /** How often it has connected. */
    int connections;

    PlaceTables(Cluster cluster) {
        this.cluster = cluster;
        cluster.placeKeepers.add(this);
    }

    @Override
    public void connect(DatabaseUrl primary, long id) {
        cluster.primary.requireUp();
        server = cluster.primary;
        incarnation = server.incarnation;
        holder = id;
        connections++;
    }

    boolean isStillConnected(int connection) {
        return connections == connection && server != null && incarnation == server.incarnation;
    }

    private Content read() {
        server.requireConnected(incarnation);
        return changed == null ? on(server) : changed;
    }

    static Content on(Server server) {
        for (int i = server.wal.size() - 1; i >= 0; i--) {
            if (server.wal.get(i).places != null) {
                return server.wal.get(i).places;
            }
        }
        return new Content(Map.of(), Map.of(), Map.of());
    }

    private Content write() {
        changed = changed == null ? read().copy() : changed;
        return changed;
    }

    @Override
    public boolean exists() {
        return read() != null;
    }

    @Override
    public void create() {
        throw new IllegalStateException("They exist");
    }

    @Override
    public News news() {
        Content now = read();
        return new News(
                !now.names.isEmpty(),
                now.holders.entrySet().stream()
                        .filter(each -> each.getKey() != holder)
                        .mapToLong(each -> 1 + each.getValue().announcements)
                        .sum(),
                now.names.keySet().stream()
                        .filter(name -> now.names.get(name).contested() == holder)
                        .collect(Collectors.toSet()));
    }

    @Override
    public int countHeld() {
        return (int) read().names.values().stream()
                .filter(row -> row.holder() == holder)
                .count();
    }

    @Override
    public Set<String> channels(int most) {
        return read().channels();
    }

    @Override
    public void sweep(Duration expiry) {
        read().names.forEach((name, row) -> {
            if (row.holder() != NOBODY && !isConnected(row.holder())) {
                assign(Map.of(name, row.released()));
            }
        });
        commit();
    }

    @Override
    public Map<SubscriptionName, Row> lock(Collection<SubscriptionName> names) {
        return names.stream()
                .filter(read().names::containsKey)
                .collect(Collectors.toMap(name -> name, read().names::get));
    }

    @Override
    public boolean isConnected(long other) {
        return cluster.placeKeepers.stream()
                .anyMatch(each ->
                        each.holder == other && each.server == server && each.incarnation == server.incarnation);
    }

    @Override
    public int countOf(long role) {
        return read().names.size();
    }

    @Override
    public Set<SubscriptionName> add(Map<SubscriptionName, Row> rows) {
        rows.forEach((name, row) -> write().names.put(name, row));
        return Set.copyOf(rows.keySet());
    }

    @Override
    public void assign(Map<SubscriptionName, Row> rows) {
        rows.forEach((name, row) -> {
            long before = write().names.put(name, row).holder();
            if (before != row.holder()) {
                changed.places.replaceAll((key, place) ->
                        key.name.equals(name) && place == null ? changed.holders.get(before).place : place);
            }
        });
    }

    @Override
    public Map<SubscriptionName, Map<String, String>> places(Collection<SubscriptionName> names) {
        return names.stream()
                .collect(Collectors.toMap(
                        name -> name,
                        name -> read().places.entrySet().stream()
                                .filter(each -> each.getKey().name.equals(name))
                                .collect(Collectors.toMap(each -> each.getKey().channel, Map.Entry::getValue))));
    }

    @Override
    public void store(List<Stored> places) {
        places.forEach(each -> write().places.put(new Key(each.name(), each.channel()), each.place()));
    }

    @Override
    public void storeIfMissing(List<Stored> places) {
        store(places.stream()
                .filter(each -> !read().places.containsKey(new Key(each.name(), each.channel())))
                .toList());
    }

    @Override
    public void forget(List<Stored> channels) {
        channels.forEach(each -> write().places.remove(new Key(each.name(), each.channel())));
    }

    @Override
    public void storeHolder(String place, long announcements) {
        write().holders.put(holder, new Common(place, announcements));
    }

    @Override
    public void commit() {
        server.requireConnected(incarnation);
        if (changed != null) {
            cluster.commit(List.of());
            cluster.ledger.get(cluster.ledger.size() - 1).places = changed;
            cluster.placesWritten(changed);
            changed = null;
            if (losesAnswer) {
                losesAnswer = false;
                throw new WalNotifyException(WalNotifyException.Kind.UNAVAILABLE, "The connection was lost.");
            }
        }
    }

    @Override
    public void close() {
        incarnation = -1;
        changed = null;
    }
}
