package io.walnotify.gateway.proxy;

import java.util.HashMap;
import java.util.Map;

/** The plans of a session's prepared statements, or of its portals. Only those with something to interpret are kept. */
final class NamedPlans {
    private static final int NAME_FOOTPRINT = 160;

    private Map<String, Plan> plans = new HashMap<>();
    private long footprint;

    Plan get(String name) {
        return plans.getOrDefault(name, Plan.PLAIN);
    }

    void put(String name, Plan plan) {
        Plan old = plan.isPlain() ? plans.remove(name) : plans.put(name, plan);
        footprint += footprintOf(plan) - (old == null ? 0 : footprintOf(old));
    }

    void remove(String name) {
        put(name, Plan.PLAIN);
    }

    void clear() {
        if (!plans.isEmpty()) {
            plans = new HashMap<>();
            footprint = 0;
        }
    }

    long footprint() {
        return footprint;
    }

    private static long footprintOf(Plan plan) {
        return plan.isPlain() ? 0 : NAME_FOOTPRINT + plan.footprint();
    }
}
