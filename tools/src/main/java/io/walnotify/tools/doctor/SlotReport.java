package io.walnotify.tools.doctor;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.walnotify.DatabaseUrl;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What {@code status} shows, for people and for scripts. */
public final class SlotReport {
    private static final List<String> UNITS = List.of("B", "kB", "MB", "GB", "TB");

    private final ServerState server;

    private SlotReport(ServerState server) {
        this.server = server;
    }

    public static SlotReport read(DatabaseUrl url) {
        try (Catalog catalog = new Catalog(url)) {
            return new SlotReport(ServerState.read(catalog));
        }
    }

    public String text() {
        if (server.slots().isEmpty()) {
            return server.heading()
                    + "\n\nThis database has no pgoutput slot here, and none with the plugin walnotify. A slot lives on the server that is decoded.";
        }
        int width =
                server.slots().stream().mapToInt(slot -> slot.name().length()).reduce("SLOT".length(), Math::max);
        String row = "\n%-" + width + "s  %-11s  %8s  %8s  %8s  %s";
        StringBuilder text = new StringBuilder(server.heading() + "\n")
                .append(row.formatted("SLOT", "STATE", "LAG", "RETAINED", "HEADROOM", "READY FOR FAILOVER"));
        for (SlotState slot : server.slots()) {
            text.append(row.formatted(
                    slot.name(),
                    state(slot),
                    size(slot.lag()),
                    size(slot.retained()),
                    size(slot.headroom()),
                    FailoverReadiness.of(slot, server).text()));
        }
        for (SlotState slot : server.slots()) {
            slot.history()
                    .ifPresent(history -> text.append("\n\n")
                            .append(slot.subject())
                            .append(" is a gateway's. Its lag includes the gateway's history of ")
                            .append(history.toSeconds())
                            .append(" s."));
        }
        return text.toString();
    }

    public JsonNode json() {
        ObjectNode json = server.json();
        ArrayNode slots = json.putArray("slots");
        for (SlotState slot : server.slots()) {
            FailoverReadiness readiness = FailoverReadiness.of(slot, server);
            slots.addObject()
                    .put("name", slot.name())
                    .put("state", state(slot))
                    .put("plugin", slot.plugin())
                    .put("pid", slot.pid())
                    .put("confirmed_lsn", slot.confirmed())
                    .put("lag_bytes", slot.lag())
                    .put(
                            "history_seconds",
                            slot.history().map(Duration::toSeconds).orElse(null))
                    .put("retained_bytes", slot.retained())
                    .put("headroom_bytes", slot.headroom())
                    .put("failover_ready", readiness.ready())
                    .put("failover_reason", readiness.reason());
        }
        return json;
    }

    private String state(SlotState slot) {
        if (server.isStale(slot)) {
            return "stale";
        }
        if (slot.invalidation() != null) {
            return "invalidated";
        }
        return server.isSyncedCopy(slot) ? "copy" : slot.active() ? "active" : "inactive";
    }

    /** With PostgreSQL's units, and at most four digits. */
    static String size(@Nullable Long bytes) {
        if (bytes == null) {
            return "-";
        }
        double count = Math.max(0, bytes);
        int unit = 0;
        for (; count >= 9999.5 && unit < UNITS.size() - 1; unit++) {
            count /= 1024;
        }
        return Math.round(count) + " " + UNITS.get(unit);
    }
}
