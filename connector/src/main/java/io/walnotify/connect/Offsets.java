package io.walnotify.connect;

import io.walnotify.Lsn;
import io.walnotify.OtherMessages;
import io.walnotify.Position;
import io.walnotify.Printable;
import io.walnotify.Provenance;
import io.walnotify.SlotName;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.connect.errors.ConnectException;
import org.jspecify.annotations.Nullable;

/** A position as Connect stores it: a flat map of primitives, with a version. */
final class Offsets {
    /**
     * The only source partition. It names no slot and no host, so that a changed setting finds the old offset and is
     * checked against it, instead of looking like a first start.
     */
    static final Map<String, String> PARTITION = Map.of("stream", "walnotify");

    /** Version 2 adds the claimed topics, and version 3 the slot, the position's provenance and its place among other programs' messages. */
    private static final long VERSION = 3;

    private static final String SLOT = "slot";
    private static final String PROVENANCE = "provenance";

    private static final String MESSAGES = "messages";
    private static final String TOPICS = "topics";
    private static final String COMMIT = "commit";
    private static final String BOUNDARY = "boundary";

    /** The kind of offset that an operator writes to make the task start as if it had none. */
    private static final String RESET = "reset";

    private Offsets() {}

    /** Null if there is no offset, or a reset. Resets exist because Connect cannot delete the offsets of an exactly-once
     * connector that has its own topic for them. */
    static @Nullable Position resumeAfter(@Nullable Map<String, ?> offset) {
        if (offset == null) {
            return null;
        }
        boolean reset = RESET.equals(offset.get("kind"))
                && Set.of("version", "kind", TOPICS, SLOT).containsAll(offset.keySet())
                && offset.get("version") instanceof Number version
                && version.doubleValue() >= 1
                && version.doubleValue() <= VERSION;
        return reset ? null : decode(offset);
    }

    /** Whether the offset shows that a slot is this connector's. A position that names no slot is taken to be of the one that is set. */
    static boolean isOf(SlotName slot, @Nullable Map<String, ?> offset) {
        return offset != null
                && (offset.get(SLOT) == null
                        ? resumeAfter(offset) != null
                        : slot.value().equals(offset.get(SLOT)));
    }

    /** The claimed topics, as {@link Topics#stored} gave them. */
    static String topics(@Nullable Map<String, ?> offset) {
        Object topics = offset == null ? null : offset.get(TOPICS);
        if (topics == null) {
            return "";
        }
        if (topics instanceof String text && text.length() % Topics.DIGEST_CHARACTERS == 0 && text.matches("[\\w-]*")) {
            return text;
        }
        throw new ConnectException(
                "The offset's topics cannot be used. Copy them unchanged from the stored offset, or leave them out.");
    }

    static Map<String, Object> encode(Position position, SlotName slot, String topics) {
        Map<String, Object> offset = new HashMap<>();
        offset.put("version", VERSION);
        offset.put(SLOT, slot.value());
        offset.put("system_id", Long.toUnsignedString(position.systemId()));
        offset.put("timeline", (long) position.timeline());
        offset.put("kind", position.insideTransaction() ? COMMIT : BOUNDARY);
        offset.put("lsn", position.lsn().toString());
        offset.put("ordinal", position.ordinal());
        Provenance provenance = position.provenance();
        if (provenance != null) {
            offset.put(PROVENANCE, provenance.toString());
        }
        OtherMessages others = position.others();
        if (others != null) {
            offset.put(MESSAGES, others.toString());
        }
        if (!topics.isEmpty()) {
            offset.put(TOPICS, topics);
        }
        return offset;
    }

    static Position decode(Map<String, ?> offset) {
        try {
            if (number(offset, "version") < 1 || number(offset, "version") > VERSION) {
                throw new IllegalArgumentException(
                        "this release reads versions 1 to " + VERSION + "; use a newer walnotify");
            }
            Position position = new Position(
                    Long.parseUnsignedLong(text(offset, "system_id")),
                    Math.toIntExact(number(offset, "timeline")),
                    Lsn.parse(text(offset, "lsn")),
                    number(offset, "ordinal"),
                    offset.get(PROVENANCE) == null ? null : Provenance.parse(text(offset, PROVENANCE)),
                    offset.get(MESSAGES) == null ? null : OtherMessages.parse(text(offset, MESSAGES)));
            if (!text(offset, "kind").equals(position.insideTransaction() ? COMMIT : BOUNDARY)) {
                throw new IllegalArgumentException(
                        "kind must be \"boundary\" with ordinal 0, and \"commit\" with any other");
            }
            return position;
        } catch (IllegalArgumentException | ArithmeticException e) {
            throw new ConnectException(
                    "The offset " + Printable.escape(offset.toString()) + " cannot be used: " + e.getMessage(), e);
        }
    }

    static void requirePartition(@Nullable Map<String, ?> partition) {
        if (!PARTITION.equals(partition)) {
            throw new ConnectException("The connector has one source partition, {\"stream\": \"walnotify\"}.");
        }
    }

    private static long number(Map<String, ?> offset, String field) {
        Object value = offset.get(field);
        if (value instanceof Long || value instanceof Integer) {
            return ((Number) value).longValue();
        }
        throw new IllegalArgumentException(field + " must be a whole number");
    }

    private static String text(Map<String, ?> offset, String field) {
        if (offset.get(field) instanceof String text) {
            return text;
        }
        throw new IllegalArgumentException(field + " must be a string");
    }
}
