package io.walnotify.connect.value;

import org.apache.kafka.connect.data.Schema;
import org.jspecify.annotations.Nullable;

/**
 * A record's value, as Connect's converters take it.
 *
 * @param bytes at least what it takes once converted
 * @param parts how many objects it is made of in the heap, roughly
 */
public record Value(@Nullable Schema schema, @Nullable Object content, long bytes, int parts) {
    /** It has no schema, since the JsonConverter would write one, or the text {@code null}. */
    static final Value TOMBSTONE = new Value(null, null, 0, 0);
}
