package io.walnotify.hub.source;

import io.walnotify.WalNotifyException;
import io.walnotify.hub.topology.ServerProbe;
import io.walnotify.hub.topology.Topology;
import java.util.OptionalInt;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;

/** Counts the WAL streams of the databases other than the gateway's own, and limits those that nobody has named. Any thread may use it. */
public final class ExtraStreams {
    /** So many slots and WAL senders are left to standbys, backups and connectors. */
    private static final int LEFT_FREE = 2;

    /** One source's claim. For its thread. */
    public interface Claim {
        /** For the gateway's own database. */
        Claim NONE = new Claim() {};

        /** Call it before a stream is opened. False if that has to wait, and a {@link WalNotifyException} if there is no room. */
        default boolean tryTake() {
            return true;
        }

        /** The server shows the stream's slot from now on. */
        default void started() {}

        default void release() {}
    }

    private final Topology topology;
    private final int limit;
    private final AtomicInteger open = new AtomicInteger();

    /** One starts at a time, so that each counts the slots of all before it. */
    private final Semaphore turn = new Semaphore(1);

    /** {@code limit} is how many the heap has room for. */
    public ExtraStreams(Topology topology, int limit) {
        this.topology = topology;
        this.limit = limit;
    }

    public int count() {
        return open.get();
    }

    /** For a database that the operator has named, which is never refused. */
    public Claim named() {
        return new Counted();
    }

    public Claim unnamed() {
        return new Limited();
    }

    private class Counted implements Claim {
        private boolean counted;

        @Override
        public boolean tryTake() {
            open.addAndGet(counted ? 0 : 1);
            counted = true;
            return true;
        }

        @Override
        public void release() {
            open.addAndGet(counted ? -1 : 0);
            counted = false;
        }
    }

    private final class Limited extends Counted {
        private boolean hasTurn;

        @Override
        public boolean tryTake() {
            hasTurn = hasTurn || turn.tryAcquire();
            if (!hasTurn) {
                return false;
            }
            if (count() >= limit) {
                throw refusal("The gateway's heap has room for the WAL of " + limit
                        + " more databases. Raise -Xmx in JAVA_OPTS");
            }
            OptionalInt free = topology.server().use(ServerProbe::freeAfterAnotherStream);
            free = free.isPresent() ? free : topology.primary().monitor().use(ServerProbe::freeAfterAnotherStream);
            if (free.orElse(LEFT_FREE) < LEFT_FREE) {
                throw refusal("The gateway leaves the server's last " + LEFT_FREE
                        + " replication slots and WAL senders free. Raise max_replication_slots and max_wal_senders");
            }
            return super.tryTake();
        }

        @Override
        public void started() {
            turn.release(hasTurn ? 1 : 0);
            hasTurn = false;
        }

        @Override
        public void release() {
            started();
            super.release();
        }
    }

    private static WalNotifyException refusal(String cause) {
        return new WalNotifyException(
                WalNotifyException.Kind.SERVER, cause + ", or name this database in --databases.");
    }
}
