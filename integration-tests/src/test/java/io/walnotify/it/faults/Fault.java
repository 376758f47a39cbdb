package io.walnotify.it.faults;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/** What the run does to the system. */
enum Fault {
    KILL_WORKER(2),
    KILL_BROKER(1),
    KILL_PRIMARY(6),
    KILL_STANDBY(6),
    KILL_GATEWAY_ON_SLOT(8),
    KILL_GATEWAY_ON_KAFKA(8),
    CUT_CONNECTIONS(10),
    HALF_OPEN_CONNECTIONS(1),
    /** Some listeners stop reading, and are then sent more than the gateway has room for. */
    STOP_LISTENERS(1),
    FAIL_OVER(1),
    /** The primary commits on while the standby is down, and those commits are lost with it. */
    FAIL_OVER_TO_STALE_STANDBY(1),
    /** The servers change roles and change back, with the steps that the manual gives for a switchover. */
    SWITCH_OVER_AND_BACK(1),
    /** Both servers are put back to snapshots of their disks, and lose commits that have been published. */
    RESTORE(1),
    /** A failover loses commits that have been published, while the gateway on Kafka is on a replica of the successor. */
    FAIL_OVER_WITH_REPLICA_BEHIND(1),
    /** The same, on a replica that has those commits, and so cannot follow the successor. */
    FAIL_OVER_WITH_REPLICA_AHEAD(1);

    /** Higher for the faults that take little time. */
    private final int weight;

    Fault(int weight) {
        this.weight = weight;
    }

    /** Each kind once, and then each by its weight, in random order. */
    static List<Fault> plan(int count, Random random) {
        List<Fault> plan = new ArrayList<>(List.of(values()));
        Collections.shuffle(plan, random);
        while (plan.size() < count) {
            List<Fault> round = new ArrayList<>();
            for (Fault fault : values()) {
                round.addAll(Collections.nCopies(fault.weight, fault));
            }
            Collections.shuffle(round, random);
            plan.addAll(round);
        }
        return plan.subList(0, count);
    }
}
