package io.walnotify.reader;

import io.walnotify.SlotName;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Remembers how far back in time a gateway's slot reaches. A slot records no time, and a standby can write no row. So the name of an
 * empty physical slot, which retains no WAL, says when the slot was made and by how much it trails.
 */
public record HistoryMark(ServerConnection server, SlotName slot) {
    private static final Pattern TIMES = Pattern.compile(".*_(\\d{1,15})_(\\d{1,15})");

    /** Returns how far back the slot is known to have all that has committed. */
    public Duration reach() {
        Instant now = server.now();
        return server.slotsStartingWith(prefix()).stream()
                .map(name -> TIMES.matcher(name.value()))
                .filter(Matcher::matches)
                .flatMap(times -> Stream.of(
                        Duration.between(Instant.ofEpochMilli(Long.parseLong(times.group(1))), now),
                        Duration.ofSeconds(Long.parseLong(times.group(2)))))
                .min(Comparator.naturalOrder())
                .filter(reach -> !reach.isNegative())
                .orElse(Duration.ZERO);
    }

    /** Notes how far back the slot reaches now, and by how much it will trail. It never takes the server's last free slot. */
    public void write(Duration reach, Duration trailsBy) {
        drop();
        if (!trailsBy.isZero() && server.freeSlots() > 1) {
            server.createEmptySlot(new SlotName(
                    prefix().value() + (server.now().minus(reach).toEpochMilli() + 1) + '_' + trailsBy.toSeconds()));
        }
    }

    public void drop() {
        server.slotsStartingWith(prefix()).forEach(server::dropSlot);
    }

    private SlotName prefix() {
        return new SlotName(
                "walnotify_history_" + HexFormat.of().toHexDigits(slot.value().hashCode()) + '_');
    }
}
