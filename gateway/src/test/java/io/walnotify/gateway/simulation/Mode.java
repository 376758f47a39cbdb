package io.walnotify.gateway.simulation;

import io.walnotify.hub.Hear;
import java.time.Duration;
import java.util.Random;

/** What a seed picks of the gateway's options and its surroundings. */
record Mode(
        Hear hear,
        Feed feed,
        Front front,
        Database database,
        boolean listenOnly,
        boolean forwards,
        Duration clockAhead,
        boolean smallHistory,
        boolean faults) {
    enum Feed {
        TEMPORARY_SLOT,
        TEMPORARY_SLOT_WITH_HISTORY,
        DURABLE_SLOT,
        KAFKA
    }

    /** What the clients' connections lead to. Behind a pooler that is the primary, while the feed is on its standby. */
    enum Front {
        PRIMARY,
        STANDBY,
        POOLER
    }

    /** What the clients' database is to the gateway. Unless it is its own, that has a listener and notifications too. */
    enum Database {
        OWN,
        NAMED,
        ON_DEMAND
    }

    static Mode pick(Random random) {
        Hear hear = oneOf(random, Hear.AUTO, Hear.WAL, Hear.STOCK, Hear.BOTH, Hear.BOTH, Hear.BOTH);
        Feed feed = hear == Hear.STOCK
                ? oneOf(random, Feed.TEMPORARY_SLOT, Feed.TEMPORARY_SLOT_WITH_HISTORY)
                : hear == Hear.AUTO
                        ? oneOf(random, Feed.TEMPORARY_SLOT, Feed.TEMPORARY_SLOT, Feed.TEMPORARY_SLOT_WITH_HISTORY)
                        : oneOf(random, Feed.values());
        return new Mode(
                hear,
                feed,
                oneOf(random, Front.PRIMARY, Front.STANDBY, Front.STANDBY, Front.POOLER),
                random.nextInt(3) > 0
                        ? Database.OWN
                        : feed == Feed.DURABLE_SLOT || feed == Feed.KAFKA ? Database.NAMED : Database.ON_DEMAND,
                random.nextInt(3) == 0,
                random.nextBoolean(),
                Duration.ofSeconds(oneOf(random, 0, 0, 3, -3)),
                random.nextInt(3) == 0,
                random.nextInt(5) > 0);
    }

    @SafeVarargs
    static <T> T oneOf(Random random, T... choices) {
        return choices[random.nextInt(choices.length)];
    }

    boolean hasHistory() {
        return feed != Feed.TEMPORARY_SLOT;
    }

    boolean hasOwnBackend() {
        return !listenOnly && front != Front.POOLER;
    }

    boolean hearsBoth() {
        return hear.wal() && hear.stock();
    }
}
