package io.walnotify.cli;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.walnotify.Printable;
import io.walnotify.hub.keeper.SubscriptionList;
import java.io.PrintWriter;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "subscriptions",
        description = "List the named subscriptions with their lag, or drop one. Use the gateways' login.")
final class SubscriptionsCommand implements Runnable {
    private static final String LINE = "%-20s %-32s %-9s %8s %11s %12s%n";

    @Spec
    CommandSpec spec;

    @Mixin
    DatabaseOptions database;

    @Option(names = "--role", paramLabel = "ROLE", description = "Only this role's.")
    @Nullable
    String role;

    @Option(
            names = "--drop",
            paramLabel = "NAME",
            description = "Forget this one's places, and end its connection. --db must be the primary.")
    @Nullable
    String drop;

    @Option(
            names = "--create",
            description = "Make their tables now. A gateway does that by itself, unless a publication has all tables.")
    boolean create;

    @Option(names = "--json", description = "Print one JSON object.")
    boolean json;

    @Override
    public void run() {
        PrintWriter out = spec.commandLine().getOut();
        if (create) {
            SubscriptionList.create(database.url);
        }
        if (drop != null) {
            String owner = SubscriptionList.drop(database.url, drop, role);
            out.println("Dropped subscription " + Printable.quote(drop) + " of role " + Printable.quote(owner));
            return;
        }
        List<SubscriptionList.Entry> entries = SubscriptionList.read(database.url).stream()
                .filter(entry -> role == null || role.equals(entry.role()))
                .toList();
        if (json) {
            ObjectNode all = JsonNodeFactory.instance.objectNode();
            ArrayNode listed = all.putArray("subscriptions");
            entries.forEach(entry -> listed.addObject()
                    .put("role", entry.role())
                    .put("name", entry.name())
                    .put("connected", entry.connected())
                    .put("channels", entry.channels())
                    .put("lag_seconds", entry.lag().toSeconds())
                    .put("lag_bytes", entry.lagBytes()));
            out.println(OutputFormat.json(all));

            return;
        }
        out.printf(LINE, "ROLE", "NAME", "STATE", "CHANNELS", "LAG_SECONDS", "LAG_BYTES");
        for (SubscriptionList.Entry entry : entries) {
            out.printf(
                    LINE,
                    Printable.escape(requireNonNullElse(entry.role(), "(dropped)")),
                    Printable.escape(entry.name()),
                    entry.connected() ? "connected" : "away",
                    entry.channels(),
                    entry.lag().toSeconds(),
                    entry.lagBytes());
        }
    }
}
