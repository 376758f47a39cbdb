package io.walnotify.tools.doctor;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.schema.ServerSettings;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * What any role can see of a server's replication.
 *
 * @param settings those that the role may read, in their base units
 * @param slotRows the slots of every kind and database. Like the next two, it throws if the server has refused the query
 * @param syncWorker whether the process that copies failover slots from the primary is running
 */
record ServerState(
        DatabaseUrl url,
        ServerSettings decoding,
        Map<String, String> settings,
        Supplier<List<SlotState>> slotRows,
        Supplier<List<Sender>> senderRows,
        Supplier<Boolean> syncWorker) {
    /** A walsender. One that is physical feeds a standby, as far as can be told. */
    record Sender(String applicationName, boolean physical) {}

    private record Setting(String name, String setting) {}

    static ServerState read(Catalog catalog) {
        ServerSettings server = catalog.run(ServerSettings::read);
        if (server.major() < 14) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.SERVER,
                    catalog.url() + " " + server.decodingProblem().orElseThrow());
        }
        return new ServerState(
                catalog.url(),
                server,
                catalog.rows(Setting.class, "SELECT name, setting FROM pg_settings").stream()
                        .collect(Collectors.toMap(Setting::name, Setting::setting)),
                answer(() -> catalog.rows(SlotState.class, SlotState.QUERY)),
                answer(() -> catalog.rows(Sender.class, """
                        SELECT application_name, datid IS NULL AND state IS DISTINCT FROM 'backup' AS physical
                        FROM (SELECT pid, state FROM pg_stat_replication) AS r
                        JOIN (SELECT pid, datid, application_name FROM pg_stat_activity) AS a USING (pid)
                        ORDER BY 1""")),
                // Not every role may see backend_type. On a standby, no other process has a database and no user.
                answer(() -> catalog.isTrue(
                        "EXISTS (SELECT FROM pg_stat_activity WHERE datid IS NOT NULL AND usesysid IS NULL)")));
    }

    /** Asks now, and keeps a refusal for whoever needs the answer. */
    private static <T> Supplier<T> answer(Supplier<T> query) {
        try {
            T value = query.get();
            return () -> value;
        } catch (WalNotifyException refusal) {
            return () -> {
                throw refusal;
            };
        }
    }

    int major() {
        return decoding.major();
    }

    boolean standby() {
        return decoding.standby();
    }

    List<SlotState> allSlots() {
        return slotRows.get();
    }

    List<Sender> senders() {
        return senderRows.get();
    }

    /** A failover slot cannot be made on a standby, so this one is from the server's time as the primary. */
    boolean isStale(SlotState slot) {
        return standby() && slot.failover() && !slot.synced() && !slot.active();
    }

    /** Empty if this version has no such setting. */
    String setting(String name) {
        return settings.getOrDefault(name, "");
    }

    boolean isOn(String name) {
        return setting(name).equals("on");
    }

    /** Zero if this version has no such setting. */
    long number(String name) {
        return Long.parseLong(settings.getOrDefault(name, "0"));
    }

    /** The pgoutput slots of this database. A slot does not say who reads it, so any of them may be walnotify's. */
    List<SlotState> slots() {
        return allSlots().stream().filter(SlotState::readable).toList();
    }

    /** Whether a connector decodes here, as far as a durable slot of this server's own shows that. */
    boolean hasConnector() {
        return slots().stream().anyMatch(slot -> !isSyncedCopy(slot) && !isStale(slot) && !slot.temporary());
    }

    /** A slot stays marked as synced after a promotion. */
    boolean isSyncedCopy(SlotState slot) {
        return standby() && slot.synced();
    }

    List<String> standbyNames() {
        return senders().stream()
                .filter(Sender::physical)
                .map(Sender::applicationName)
                .distinct()
                .toList();
    }

    /** The physical slots that are in use. */
    List<String> standbySlots() {
        return allSlots().stream()
                .filter(slot -> slot.physical() && slot.active())
                .map(SlotState::name)
                .toList();
    }

    /** The slots in {@code synchronized_standby_slots}. */
    List<String> synchronizedSlots() {
        return Pattern.compile("\\w+")
                .matcher(setting("synchronized_standby_slots").toLowerCase(Locale.ROOT))
                .results()
                .map(name -> name.group())
                .toList();
    }

    /** The synchronized slots that are not in use, or do not exist. */
    List<String> unusedSynchronizedSlots() {
        return synchronizedSlots().stream()
                .filter(name -> !standbySlots().contains(name))
                .toList();
    }

    String heading() {
        return "%s is a PostgreSQL %d %s.".formatted(url, major(), standby() ? "standby" : "primary");
    }

    ObjectNode json() {
        return JsonNodeFactory.instance
                .objectNode()
                .put("server", url.toString())
                .put("version", major())
                .put("standby", standby());
    }
}
