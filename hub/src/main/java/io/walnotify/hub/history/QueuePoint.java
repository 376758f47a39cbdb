package io.walnotify.hub.history;

import io.walnotify.hub.Publication;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.zip.CRC32C;

/**
 * How far a listener has heard the primary's queue. The queue has no positions, so only the hub that has made the point knows it exactly.
 * Another goes by the time, and passes over what leads up to the last notification. That may repeat some, and skips none.
 *
 * @param queue as in a {@link io.walnotify.hub.QueueArrival}
 * @param time it has had all that committed before this time, by the primary's clock
 * @param hub tells the hub that has made the point from any other, and from its own earlier runs
 * @param sequence how far it had read that hub's log
 * @param last the {@link #fingerprint} of a notification that it has had, and that committed after {@code time}; or zero
 */
public record QueuePoint(int queue, Instant time, int hub, long sequence, int last) {
    static final String FORM = "q-([0-9a-f]{1,8}\\.[0-9a-f]{1,15}\\.[0-9a-f]{1,8}\\.[0-9a-f]{1,15}\\.[0-9a-f]{1,8})";

    /** Takes the group of {@link #FORM}. */
    static QueuePoint parse(String text) {
        String[] fields = text.split("\\.", -1);
        return new QueuePoint(
                Integer.parseUnsignedInt(fields[0], 16),
                Instant.EPOCH.plus(Long.parseLong(fields[1], 16), ChronoUnit.MICROS),
                Integer.parseUnsignedInt(fields[2], 16),
                Long.parseLong(fields[3], 16),
                Integer.parseUnsignedInt(fields[4], 16));
    }

    /** Of its sender, channel and payload. It is never zero. */
    public static int fingerprint(Publication sent) {
        CRC32C sum = new CRC32C();
        sum.update(ByteBuffer.allocate(4).putInt(0, sent.fields().pid()));
        sum.update((sent.channel() + '\0').getBytes(StandardCharsets.UTF_8));
        sum.update(sent.payload());
        return (int) sum.getValue() | 1;
    }

    public String id() {
        long micros = time.getEpochSecond() * 1_000_000 + time.getNano() / 1000;
        return "q-" + Integer.toHexString(queue) + '.' + Long.toHexString(micros) + '.' + Integer.toHexString(hub) + '.'
                + Long.toHexString(sequence) + '.' + Integer.toHexString(last);
    }
}
