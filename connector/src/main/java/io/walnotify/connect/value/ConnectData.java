package io.walnotify.connect.value;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.data.Decimal;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.Struct;
import org.jspecify.annotations.Nullable;

/**
 * Makes Connect's data from one JSON document, and counts what that takes once converted. It gives up past a limit, since each object in
 * an array gets the fields of all the others, and so a small document can have a huge value.
 */
final class ConnectData {
    /** Quotes, a colon and a comma, or the word for a null or a boolean. */
    private static final int PART_BYTES = 6;

    /** What Avro takes for a number, at most. */
    private static final int NUMBER_BYTES = 10;

    /** What the JsonConverter writes for one type, less its names. */
    private static final int TYPE_BYTES = 96;

    private final int maxBytes;
    private long bytes;
    private int parts;

    ConnectData(int maxBytes) {
        this.maxBytes = maxBytes;
    }

    /** Each number must be a long or a double. */
    Value withoutSchema(JsonNode json) throws UnfitValueException {
        Object content = plain(json);
        return new Value(null, content, bytes, parts);
    }

    Value withSchema(JsonNode json, Schema schema) throws UnfitValueException {
        count(schema);
        Object content = typed(json, schema);
        return new Value(schema, content, bytes, parts);
    }

    private @Nullable Object plain(JsonNode json) throws UnfitValueException {
        if (json.isObject()) {
            count(3);
            Map<String, @Nullable Object> fields = new LinkedHashMap<>(2 * json.size());
            for (Map.Entry<String, JsonNode> field : json.properties()) {
                count(3 + TextSize.escaped(field.getKey()));
                fields.put(field.getKey(), plain(field.getValue()));
            }
            return fields;
        }
        if (json.isArray()) {
            count(3);
            List<@Nullable Object> items = new ArrayList<>(json.size());
            for (JsonNode item : json) {
                items.add(plain(item));
            }
            return items;
        }
        if (json.isNumber()) {
            Number number = JsonShape.isLong(json) ? (Number) json.longValue() : (Number) json.doubleValue();
            count(1 + number.toString().length());
            return number;
        }
        return scalar(json);
    }

    private @Nullable Object typed(JsonNode json, Schema schema) throws UnfitValueException {
        if (json.isObject()) {
            count(3);
            Struct struct = new Struct(schema);
            for (Field field : schema.fields()) {
                count(3 + TextSize.escaped(field.name()));
                struct.put(field, typed(json.path(field.name()), field.schema()));
            }
            return struct;
        }
        if (json.isArray()) {
            count(3);
            List<@Nullable Object> items = new ArrayList<>(json.size());
            for (JsonNode item : json) {
                items.add(typed(item, schema.valueSchema()));
            }
            return items;
        }
        if (json.isNumber()) {
            Number number = number(json, schema);
            count(Math.max(NUMBER_BYTES, PART_BYTES + number.toString().length()));
            return number;
        }
        return scalar(json);
    }

    private static Number number(JsonNode json, Schema schema) {
        return switch (schema.type()) {
            case INT64 -> (Number) json.longValue();
            case FLOAT64 -> (Number) json.doubleValue();
            default ->
                json.decimalValue()
                        .setScale(Integer.parseInt(schema.parameters().get(Decimal.SCALE_FIELD)));
        };
    }

    private @Nullable Object scalar(JsonNode json) throws UnfitValueException {
        count(json.isTextual() ? 3 + TextSize.escaped(json.textValue()) : PART_BYTES);
        return json.isBoolean() ? (Object) json.booleanValue() : json.textValue();
    }

    private void count(Schema schema) throws UnfitValueException {
        count(TYPE_BYTES + TextSize.escaped(schema.name()));
        if (schema.type() == Schema.Type.ARRAY) {
            count(schema.valueSchema());
        } else if (schema.type() == Schema.Type.STRUCT) {
            for (Field field : schema.fields()) {
                count(TextSize.escaped(field.name()));
                count(field.schema());
            }
        }
    }

    private void count(long size) throws UnfitValueException {
        parts++;
        bytes += size;
        if (bytes > maxBytes) {
            throw new UnfitValueException(
                    "too-large", "the parsed value may take more than record.max.bytes, which is " + maxBytes);
        }
    }
}
