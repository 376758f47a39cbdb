package io.walnotify.connect.value;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.json.JsonMapper;
import io.walnotify.Notification;
import io.walnotify.Printable;
import io.walnotify.connect.host.ValueConverter;
import java.io.IOException;
import java.util.stream.StreamSupport;

/**
 * The value parsed as JSON. A converter that writes JSON alone is given maps and lists, which hold any document as it is. Every other
 * needs a schema, which is inferred from each value. So does a number that only a Decimal can hold, since Connect has none without one.
 */
final class JsonFormat extends ValueFormat {
    /** Converters and sinks recurse several times for each level. */
    static final int MAX_DEPTH = 100;

    private static final ObjectReader READER = JsonMapper.builder(JsonFactory.builder()
                    .streamReadConstraints(StreamReadConstraints.builder()
                            .maxNestingDepth(MAX_DEPTH)
                            .build())
                    // A writer can invent names without end.
                    .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
                    .build())
            .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS, DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .build()
            .reader();

    private final ValueConverter converter;
    private final int maxBytes;

    JsonFormat(ValueConverter converter, int maxBytes) {
        this.converter = converter;
        this.maxBytes = maxBytes;
    }

    @Override
    Value make(Notification notification) throws UnfitValueException {
        JsonNode json = parse(requireNonNull(notification.value()));
        ConnectData data = new ConnectData(maxBytes);
        if (converter.writesJsonAlone()) {
            if (!hasLongNumber(json)) {
                return data.withoutSchema(json);
            }
            if (!converter.numericDecimals()) {
                throw UnfitValueException.json(
                        "it has a number with more digits than 64 bits hold, which the JsonConverter would write in Base64. Set "
                                + ValueConverter.DECIMALS + " to NUMERIC");
            }
        }
        return data.withSchema(
                json, JsonShape.of(json, converter.writesAvro() ? JsonShape.Names.AVRO : JsonShape.Names.ANY));
    }

    /** Parsed JSON can take twenty times the heap of its text. */
    @Override
    public long footprintAtOnce() {
        return 1 << 20;
    }

    @Override
    public String samplePayload() {
        return "{\"id\": 1}";
    }

    private static JsonNode parse(byte[] value) throws UnfitValueException {
        JsonNode json;
        try {
            json = READER.readTree(value);
        } catch (JsonProcessingException e) {
            throw UnfitValueException.json(Printable.escape(e.getOriginalMessage()));
        } catch (IOException | NumberFormatException e) {
            throw UnfitValueException.json(Printable.escape(String.valueOf(e.getMessage())));
        }
        if (json.isMissingNode() || json.isNull()) {
            throw UnfitValueException.json("it is empty or JSON's null, which would pass for a tombstone");
        }
        return json;
    }

    private static boolean hasLongNumber(JsonNode json) {
        return json.isNumber()
                ? !JsonShape.isLong(json) && (json.isIntegralNumber() || !JsonShape.isDouble(json))
                : StreamSupport.stream(json.spliterator(), false).anyMatch(JsonFormat::hasLongNumber);
    }

    @Override
    public boolean writesJson(Notification notification) {
        return converter.is("Json");
    }
}
