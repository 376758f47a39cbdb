package io.walnotify.connect.value;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeType;
import io.walnotify.Printable;
import java.math.BigDecimal;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.kafka.connect.data.Decimal;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.jspecify.annotations.Nullable;

/**
 * What all the values at one place in a JSON document have in common, from which their schema follows. The items of an array share a
 * place. Every field is optional and every whole number has 64 bits, so that a topic's schema changes as little as it can.
 */
final class JsonShape {
    /** The names that a field may have. A converter would fail the task on any other. */
    enum Names {
        ANY(".+", "a schema"),
        AVRO("[A-Za-z_][A-Za-z0-9_]*", "Avro");

        private final Pattern pattern;
        private final String owner;

        Names(String pattern, String owner) {
            this.pattern = Pattern.compile(pattern, Pattern.DOTALL);
            this.owner = owner;
        }
    }

    private static final String TOP = "io.walnotify.Value";

    /** A struct is named by its path, which stays the same as fields come and go. Beyond this length, the converter names it. */
    private static final int LONGEST_NAME = 255;

    /** A Decimal writes all its places out. */
    private static final int MOST_PLACES = 1000;

    private final Names names;
    private final Map<String, JsonShape> fields = new LinkedHashMap<>();
    private @Nullable JsonShape items;
    private JsonNodeType type = JsonNodeType.NULL;
    private boolean longs = true;
    private boolean doubles = true;
    private int scale;

    private JsonShape(Names names) {
        this.names = names;
    }

    /** The schema of a whole document. */
    static Schema of(JsonNode json, Names names) throws UnfitValueException {
        JsonShape shape = new JsonShape(names);
        shape.add(json);
        return shape.schema(TOP).build();
    }

    static boolean isLong(JsonNode number) {
        return number.isIntegralNumber() && number.canConvertToLong();
    }

    /** Whether it has the same value when it has been made a double, and printed again. */
    static boolean isDouble(JsonNode number) {
        double nearest = number.doubleValue();
        return Double.isFinite(nearest) && BigDecimal.valueOf(nearest).compareTo(number.decimalValue()) == 0;
    }

    private void add(JsonNode json) throws UnfitValueException {
        if (json.isNull()) {
            return;
        }
        if (type != JsonNodeType.NULL && type != json.getNodeType()) {
            throw UnfitValueException.json("an array has both " + plural(type) + " and " + plural(json.getNodeType())
                    + " in one place, which no schema describes");
        }
        type = json.getNodeType();
        if (json.isObject()) {
            addFields(json);
        } else if (json.isArray()) {
            for (JsonNode item : json) {
                items().add(item);
            }
        } else if (json.isNumber()) {
            addNumber(json);
        }
    }

    private void addFields(JsonNode object) throws UnfitValueException {
        for (Map.Entry<String, JsonNode> field : object.properties()) {
            String name = field.getKey();
            if (!names.pattern.matcher(name).matches()) {
                throw UnfitValueException.json(names.owner + " cannot have a field named "
                        + Printable.quote(name.substring(0, Math.min(name.length(), 100))));
            }
            fields.computeIfAbsent(name, absent -> new JsonShape(names)).add(field.getValue());
        }
    }

    private void addNumber(JsonNode number) throws UnfitValueException {
        int places = number.decimalValue().scale();
        if (places > MOST_PLACES || places < -MOST_PLACES) {
            throw UnfitValueException.json("a number has more than " + MOST_PLACES + " places");
        }
        longs &= isLong(number);
        // A consumer would read a large whole number, if it were written as a double, as a neighbour of it.
        doubles &= isDouble(number) && (!number.isIntegralNumber() || isLong(number));
        scale = Math.max(scale, places);
    }

    private JsonShape items() {
        items = items == null ? new JsonShape(names) : items;
        return items;
    }

    private SchemaBuilder schema(@Nullable String name) {
        return switch (type) {
            case OBJECT -> struct(name);
            case ARRAY -> SchemaBuilder.array(items().schema(name).optional().build());
            case BOOLEAN -> SchemaBuilder.bool();
            case NUMBER -> longs ? SchemaBuilder.int64() : doubles ? SchemaBuilder.float64() : Decimal.builder(scale);
            default -> SchemaBuilder.string();
        };
    }

    private SchemaBuilder struct(@Nullable String name) {
        SchemaBuilder struct = SchemaBuilder.struct().name(name);
        fields.forEach((field, shape) -> {
            String path = name == null || name.length() + field.length() >= LONGEST_NAME ? null : name + '.' + field;
            struct.field(field, shape.schema(path).optional().build());
        });
        return struct;
    }

    private static String plural(JsonNodeType type) {
        return type.name().toLowerCase(Locale.ROOT) + 's';
    }
}
