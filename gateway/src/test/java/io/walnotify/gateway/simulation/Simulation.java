package io.walnotify.gateway.simulation;

import io.walnotify.hub.Hear;
import io.walnotify.hub.fanout.Hub;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** One seed's run: random work and faults, then an end of the faults, and then the check that everyone has heard all that it is owed. */
final class Simulation {
    private static final int ACTIONS = 70;
    private static final Duration TICK = Duration.ofMillis(200);

    private final World world;
    private final Mode mode;
    private final SimulatedGateway gateway;
    private final Cluster cluster;
    private final List<Client> clients = new ArrayList<>();
    private final Neighbour neighbour;
    private SubscribedClient subscriber;
    private final boolean changesRules;
    private int sent;

    private Simulation(World world, Mode mode) {
        this.world = world;
        this.mode = mode;
        gateway = SimulatedGateway.first(mode, world);
        cluster = gateway.cluster;
        clients.add(new RandomClient("one", gateway, Permissions.ONE));
        clients.add(new RandomClient("two", gateway, Permissions.TWO));
        if (world.oneIn(2)) {
            clients.add(new PatternClient("patterns", gateway));
        }
        neighbour = mode.database() == Mode.Database.OWN ? null : new Neighbour(gateway);
        changesRules = world.oneIn(2);
        if (mode.hasHistory()) {
            clients.add(new ResumingClient("resumer", gateway));
            if (world.oneIn(2)) {
                subscriber = new SubscribedClient("subscriber", gateway);
                clients.add(subscriber);
            }
        }
    }

    /** Returns the trace, or throws an error with the seed, the mode and the trace. */
    static World run(long seed) {
        World world = new World(seed);
        Mode mode = Mode.pick(world.random);
        try {
            new Simulation(world, mode).run();
            return world;
        } catch (AssertionError | RuntimeException | InterruptedException e) {
            throw new AssertionError(
                    "%s%nSeed %d, which -Dsimulation.seed=%d runs again: %s%n%s"
                            .formatted(e.getMessage(), seed, seed, mode, world.trace()),
                    e);
        }
    }

    private void run() throws InterruptedException {
        passUntil(gateway::hasStarted, "the gateway has not started");
        for (int i = 0; i < ACTIONS; i++) {
            if (mode.database() == Mode.Database.ON_DEMAND && world.oneIn(100)) {
                leaveForAWhile();
            }
            act();
            pass(Duration.ofMillis(Mode.oneOf(world.random, 0, 1, 1, 20, 20, 300, subscriber == null ? 1 : 900)));
        }
        world.log("--", "the faults end");
        cluster.server.paused = false;
        clients.forEach(client -> client.setSlow(false));
        requireDeafListenersTold();
        if (gateway.io.walStalled && !cluster.capturesAll) {
            requireStockWhileTheWalIsStalled();
        }
        gateway.io.walStalled = false;
        if (gateway.connector != null) {
            gateway.connector.brokerDown = false;
        }
        // A listener may be ended for a fault that is noticed late. It must then be served again.
        for (int attempt = 0; !hearLastNotifications(); attempt++) {
            Checker.Guarantee.SERVED_AGAIN.check(attempt < 5, () -> "listeners are ended again and again");
        }
        requireIdleToStayIdle();
        clients.forEach(Client::hangUp);
        if (neighbour != null) {
            int before = neighbour.heard;
            passUntil(
                    () -> {
                        cluster.notifyNeighbour("c");
                        return neighbour.heard > before;
                    },
                    "the other database's listener hears nothing");
            neighbour.hangUp();
        }
        gateway.close();
    }

    private void requireIdleToStayIdle() throws InterruptedException {
        if (subscriber != null && world.oneIn(10)) {
            for (int seconds = 0, idle = 0; idle < 12 && subscriber.isConnected(); seconds++) {
                Checker.Guarantee.BOUNDED.check(seconds < 90, () -> "an idle database is written to");
                int before = cluster.ledger.size();
                pass(Duration.ofSeconds(1));
                idle = cluster.ledger.size() == before ? idle + 1 : 0;
            }
        }
    }

    /** A hub that was started on demand then stops its sources, and its history starts anew. */
    private void leaveForAWhile() throws InterruptedException {
        world.log("--", "all leave for a while");
        clients.forEach(Client::hangUp);
        cluster.hasLostHistory = true;
        for (int i = 0; i < 20; i++) {
            pass(Duration.ofSeconds(2));
        }
    }

    private void act() {
        int choice = world.random.nextInt(20);
        Client client =
                subscriber != null && world.oneIn(3) ? subscriber : clients.get(world.random.nextInt(clients.size()));
        if (changesRules && world.oneIn(15)) {
            cluster.changeRules();
        } else if (choice < 6) {
            write(world.oneIn(40) ? 50 : 1 + world.random.nextInt(3));
        } else if (choice < 16) {
            client.act();
        } else if (choice < 18) {
            client.setSlow(world.oneIn(4));
        } else if (world.oneIn(mode.faults() ? 5 : 8)) {
            disturb(client);
        } else if (mode.faults()) {
            injectFault();
        }
    }

    /** None of these is a reason to end a listener, but for the drain. */
    private void disturb(Client client) {
        gateway.hasBeenDisturbed = true;
        switch (world.random.nextInt(4)) {
            case 0 -> {
                if (client.isConnected()) {
                    inject("a connection is drained", client.connection::drain);
                }
            }
            case 1 ->
                inject(
                        "queries meet recovery conflicts",
                        () -> gateway.io.conflictsUntil = world.nanoTime() + 700_000_000);
            default -> {
                if (cluster.capturesAll) {
                    inject("the stock connection is cut, with all captured", gateway.io::cutStockConnection);
                }
            }
        }
    }

    private void changeSetUp() {
        if (!cluster.installed) {
            inject("walnotify is installed", () -> cluster.installed = true);
        } else if (mode.hear() == Hear.STOCK) {
            inject("the shadow is installed", () -> cluster.bypassesQueue = true);
        } else if (mode.front() == Mode.Front.POOLER && world.oneIn(2)) {
            inject("the pooler leads elsewhere", () -> cluster.poolerLeadsElsewhere = true);
        } else if (mode.hearsBoth() && !cluster.capturesAll) {
            inject("the module captures all", () -> cluster.capturesAll = true);
        }
    }

    /** A session that has given its backend back has nothing more to do with the pooler. */
    private void requireDeafListenersTold() throws InterruptedException {
        if (cluster.bypassesQueue || (cluster.poolerLeadsElsewhere && !mode.listenOnly())) {
            passUntil(
                    () -> {
                        // A late answer may have made a client slow again, and it cannot be told while it does not
                        // read.
                        clients.forEach(client -> client.setSlow(false));
                        return clients.stream()
                                .noneMatch(client ->
                                        client.isConnected() && client.listens() && client.connection.status == 'I');
                    },
                    "a listener hears nothing, and has not been told");
        }
        cluster.bypassesQueue = false;
        cluster.poolerLeadsElsewhere = false;
    }

    private void write(int count) {
        gateway.hasHadBurst |= count > 10;
        cluster.notifyNeighbour("a");
        Commit.Way stock = world.random.nextBoolean() ? Commit.Way.STOCK : Commit.Way.COPIED;
        commit(Stream.generate(() -> note(
                        world.random.nextBoolean() ? Commit.Way.WAL : stock,
                        Client.CHANNELS.get(world.random.nextInt(3))))
                .limit(count)
                .toList());
    }

    private Cluster.Sent note(Commit.Way way, String channel) {
        return new Cluster.Sent(way, channel, "n" + ++sent, 7);
    }

    private void commit(List<Cluster.Sent> notes) {
        if (cluster.primary.isUp()) {
            cluster.commit(notes);
        }
    }

    private void injectFault() {
        Duration downtime = Duration.ofMillis(Mode.oneOf(world.random, 1, 100, 1500));
        Connector connector = gateway.connector;
        switch (world.random.nextInt(connector == null ? 14 : 18)) {
            case 0 -> inject("the slot's connection is cut", gateway.io::cutSlot);
            case 1 -> inject("the stock connection is cut", gateway.io::cutStockConnection);
            case 2, 3 -> inject("the WAL stalls or goes on", () -> gateway.io.walStalled ^= true);
            case 4, 5 -> inject("replay pauses or goes on", () -> cluster.server.paused ^= cluster.server.standby);
            case 6 -> inject("replay goes back", () -> cluster.crashStandby(downtime));
            case 7 -> inject("the primary restarts", () -> cluster.restartPrimary(downtime));
            case 8 -> inject("the server restarts", () -> cluster.server.restart(downtime));
            case 9 -> inject("the standby is promoted", cluster::promote);
            case 10 -> inject("a third server is promoted", cluster::failOver);
            // A restore is told by the clocks too, so it must take longer than they differ.
            case 11 ->
                inject(
                        "the servers are restored",
                        () -> cluster.restore(downtime.plus(mode.clockAhead().abs())));
            case 12 -> commit(List.of(note(Commit.Way.GAP_MARKER, "c")));
            case 13 -> changeSetUp();
            case 14, 15 -> inject("the connector restarts", connector::restart);
            case 16 -> inject("the broker stops or starts", () -> connector.brokerDown ^= true);
            default -> connector.acceptGapIfFailed();
        }
    }

    private void inject(String what, Runnable fault) {
        world.log("fault:", what);
        int erasures = cluster.erasures;
        fault.run();
        if (subscriber != null && cluster.erasures > erasures) {
            subscriber.afterLossOfCommits();
        }
    }

    /** Those that need no ids do not wait for the WAL. */
    private void requireStockWhileTheWalIsStalled() throws InterruptedException {
        commit(Client.CHANNELS.stream()
                .map(channel -> note(Commit.Way.STOCK, channel))
                .toList());
        passAndCheck(
                client -> client.usesIds
                        || !client.connection.isIdle()
                        || client.connection.status != 'I'
                        || !mode.hear().stock(),
                note -> note.way() == Commit.Way.STOCK);
    }

    /** False if a listener was ended meanwhile. */
    private boolean hearLastNotifications() throws InterruptedException {
        passUntil(
                () -> {
                    // A server that has been restored must get as far again before its readers can tell.
                    commit(List.of());
                    if (gateway.connector != null) {
                        gateway.connector.acceptGapIfFailed();
                    }
                    return clients.stream().filter(Client::settle).toList().size() == clients.size()
                            && cluster.primary.isUp();
                },
                "not every client can listen");
        for (Commit.Way way : List.of(Commit.Way.WAL, Commit.Way.STOCK, Commit.Way.COPIED)) {
            commit(Client.CHANNELS.stream().map(channel -> note(way, channel)).toList());
        }
        passAndCheck(client -> false, any -> true);
        return clients.stream().allMatch(Client::isConnected);
    }

    /** Waits until those that are still connected have heard what is due, unless they are exempt. */
    private void passAndCheck(Predicate<Client> exempt, Predicate<Commit.Note> due) throws InterruptedException {
        List<Client> checked = clients.stream()
                .filter(Client::isConnected)
                .filter(exempt.negate())
                .toList();
        for (int ticks = 0;
                ticks < 200 && checked.stream().anyMatch(client -> client.isConnected() && client.lacks(due));
                ticks++) {
            commit(List.of());
            if (gateway.connector != null && !gateway.io.walStalled) {
                gateway.connector.acceptGapIfFailed();
            }
            pass(TICK);
        }
        checked.stream().filter(Client::isConnected).forEach(client -> client.requireHeard(due));
    }

    private void passUntil(BooleanSupplier condition, String otherwise) throws InterruptedException {
        for (int ticks = 0; !condition.getAsBoolean(); ticks++) {
            Checker.Guarantee.SERVED_AGAIN.check(ticks < 600, () -> otherwise);
            pass(TICK);
        }
    }

    private void pass(Duration time) throws InterruptedException {
        world.pass(time);
        cluster.replay(world.random.nextInt(6));
        if (gateway.connector != null && !gateway.io.walStalled) {
            gateway.connector.step(1 + world.random.nextInt(12));
        }
        gateway.step();
        if (subscriber != null) {
            subscriber.stepOthers(time);
        }
        clients.forEach(client -> client.step(time));
        if (neighbour != null) {
            neighbour.step(time);
        }
        Hub.Figures held = gateway.hub().figures();
        Checker.Guarantee.BOUNDED.check(
                held.historyBytes() <= gateway.historySize + 2000
                        && held.queuedBytes() <= 10 * SimulatedGateway.MAX_LAG,
                () -> "the hub holds " + held);
    }
}
