package io.walnotify.tools.doctor;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** What {@code doctor} found, for people and for scripts. */
public final class DoctorReport {
    private final ServerState server;
    private final @Nullable Platform platform;
    private final List<Finding> findings;

    DoctorReport(ServerState server, @Nullable Platform platform, List<Finding> findings) {
        this.platform = platform;
        this.server = server;
        this.findings = List.copyOf(findings);
    }

    public List<Finding> findings() {
        return findings;
    }

    public boolean failed() {
        return count(Finding.Level.FAILURE) > 0;
    }

    public String text() {
        StringBuilder text = new StringBuilder(server.heading())
                .append(platform == null ? "" : " It runs on " + platform.title + ".")
                .append('\n');
        for (Finding finding : findings) {
            text.append("\n" + finding.level() + " " + finding.check() + "\n  " + finding.problem() + "\n");
            boolean elsewhere = false;
            for (Step step : finding.fix()) {
                if (server.standby() && step.primary() != elsewhere) {
                    elsewhere = step.primary();
                    text.append(elsewhere ? "    -- On the primary:\n" : "    -- On this standby:\n");
                }
                text.append("    " + step.line() + "\n");
            }
        }
        return text + "\nFailures: " + count(Finding.Level.FAILURE) + ". Warnings: " + count(Finding.Level.WARNING)
                + ".";
    }

    public JsonNode json() {
        ObjectNode json = server.json()
                .put("platform", platform == null ? null : platform.name().toLowerCase(Locale.ROOT))
                .put("ok", !failed());
        ArrayNode list = json.putArray("findings");
        for (Finding finding : findings) {
            ArrayNode fix = list.addObject()
                    .put("level", finding.level().name().toLowerCase(Locale.ROOT))
                    .put("check", finding.check())
                    .put("problem", finding.problem())
                    .putArray("fix");
            for (Step step : finding.fix()) {
                fix.addObject()
                        .put("action", step.action().name().toLowerCase(Locale.ROOT))
                        .put("on", step.primary() || !server.standby() ? "primary" : "standby")
                        .put("text", step.text());
            }
        }
        return json;
    }

    private long count(Finding.Level level) {
        return findings.stream().filter(finding -> finding.level() == level).count();
    }
}
