package io.walnotify.connect;

import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Provenance;
import io.walnotify.Published;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;

/** Events and settings, with everything filled in that a test does not care about. */
final class Samples {
    static final Instant TIME = Instant.parse("2026-01-02T03:04:05.678901Z");

    private Samples() {}

    static Position at(long lsn, long ordinal) {
        return new Position(9, 1, new Lsn(lsn), ordinal, Provenance.start(5, Lsn.ZERO));
    }

    static Notification notification(String channel, String payload, Position position) {
        return new Notification(
                "id", channel, payload, null, Map.of(), 7, 800, TIME, position.insideTransaction(), false, position);
    }

    static Notification event(String channel, Published.Type type, String payload, Integer partition) {
        return new Notification(
                "id",
                channel,
                payload,
                "k",
                Map.of(),
                7,
                800,
                TIME,
                true,
                false,
                at(0x100, 1),
                new Published(type, partition, channel));
    }

    static Map<String, String> config(String... namesAndValues) {
        Map<String, String> config = new HashMap<>(Map.of("database.url", "postgresql://ann:pw@db/app"));
        for (int i = 0; i < namesAndValues.length; i += 2) {
            config.put(namesAndValues[i], namesAndValues[i + 1]);
        }
        return config;
    }

    static Settings settings(String... namesAndValues) {
        return new Settings(config(namesAndValues));
    }

    static String text(Random random, String alphabet, int length) {
        int[] letters = alphabet.codePoints().toArray();
        return new String(
                random.ints(length, 0, letters.length).map(i -> letters[i]).toArray(), 0, length);
    }
}
