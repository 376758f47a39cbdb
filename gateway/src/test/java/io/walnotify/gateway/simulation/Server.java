package io.walnotify.gateway.simulation;

import io.walnotify.Lsn;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.topology.ServerIdentity;
import io.walnotify.hub.topology.ServerState;
import io.walnotify.reader.RuleTable;
import io.walnotify.reader.Snapshot;
import io.walnotify.reader.Timelines;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;

/** A primary or a standby. It has a prefix of some history, which it shows. */
final class Server {
    static final long SYSTEM_ID = 7;
    static final long DATABASE = 5;
    static final Lsn FIRST = new Lsn(0x1008);

    final String name;
    final List<Commit> wal = new ArrayList<>();

    /** How far the slots on it have been confirmed. */
    final Map<String, Lsn> slots = new HashMap<>();

    /** The sessions that listen on it, with their channels. */
    final Map<Consumer<Commit.Note>, Set<String>> listeners = new LinkedHashMap<>();

    /** The same in the other database. */
    final Map<Consumer<Commit.Note>, Set<String>> neighbours = new LinkedHashMap<>();

    /** When it last stopped showing each commit that it had shown. */
    private final Map<Commit, Long> shownUntil = new IdentityHashMap<>();

    private final World world;
    Timelines timelines = Timelines.FIRST;
    Instant startTime;
    boolean standby;
    boolean paused;
    int receiver = 1;

    /** It changes whenever all connections end. */
    int incarnation;

    private long downUntil;

    Server(String name, boolean standby, World world) {
        this.name = name;
        this.standby = standby;
        this.world = world;
        startTime = world.now();
    }

    boolean isUp() {
        return world.nanoTime() >= downUntil;
    }

    void requireUp() {
        if (!isUp()) {
            throw new WalNotifyException(WalNotifyException.Kind.UNAVAILABLE, name + " is down.");
        }
    }

    /** Throws if a connection that was made in an incarnation has ended. */
    void requireConnected(int madeIn) {
        if (madeIn != incarnation) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.UNAVAILABLE, "The connection to " + name + " was lost.");
        }
    }

    /** Ends every connection, and takes none for a time. */
    void crash(Duration downtime) {
        incarnation++;
        receiver++;
        listeners.clear();
        neighbours.clear();
        downUntil = Math.max(downUntil, world.nanoTime() + downtime.toNanos());
    }

    void restart(Duration downtime) {
        crash(downtime);
        startTime = world.now();
    }

    Lsn end() {
        return wal.isEmpty() ? FIRST : wal.get(wal.size() - 1).end();
    }

    void show(Commit commit) {
        wal.add(commit);
        shownUntil.put(commit, Long.MAX_VALUE);
    }

    void keepOnly(int commits) {
        while (wal.size() > commits) {
            shownUntil.put(wal.remove(wal.size() - 1), world.nanoTime());
        }
    }

    /** Whether it has shown a commit at some moment since a time. */
    boolean hasShown(Commit commit, long since) {
        return shownUntil.getOrDefault(commit, -1L) >= since;
    }

    static RuleTable rulesOf(List<Commit> commits) {
        return commits.stream()
                .map(commit -> commit.rules)
                .filter(Objects::nonNull)
                .reduce(RuleTable.EMPTY, (earlier, later) -> later);
    }

    ServerState state(ServerState.Database database) {
        requireUp();
        return new ServerState(
                new ServerIdentity(SYSTEM_ID, startTime),
                database,
                timelines.current(),
                end(),
                end(),
                standby
                        ? new ServerState.Standby(paused, receiver, true)
                        : new ServerState.Primary(new Snapshot(1_000_000, Set.of()), Lsn.ZERO),
                world.now());
    }

    @Override
    public String toString() {
        return name;
    }
}
