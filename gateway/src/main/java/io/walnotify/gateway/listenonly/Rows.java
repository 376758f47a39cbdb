package io.walnotify.gateway.listenonly;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.BindValues;
import io.walnotify.gateway.protocol.Encoding;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.Expression;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The messages of a detached session's results. */
final class Rows {
    private static final Instant POSTGRES_EPOCH = Instant.parse("2000-01-01T00:00:00Z");
    private static final DateTimeFormatter TIMESTAMP = DateTimeFormatter.ofPattern(
                    "yyyy-MM-dd HH:mm:ss.SSSSSSx", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    private Rows() {}

    /** None for a statement that gives no rows. */
    static List<Command.Column> columnsOf(Command.@Nullable Local statement) {
        return statement instanceof Command.Select select
                ? select.columns()
                : statement instanceof Command.SelectChannels channels ? List.of(channels.column()) : List.of();
    }

    static Message description(List<Command.Column> columns, BindValues formats, Encoding encoding) {
        Message.Builder description = Message.of(Backend.ROW_DESCRIPTION).int16(columns.size());
        for (int i = 0; i < columns.size(); i++) {
            Expression.Type type = columns.get(i).value().type();
            description
                    .string(columns.get(i).name(), encoding.charset())
                    .int32(0)
                    .int16(0)
                    .int32(type.oid)
                    .int16(type.length)
                    .int32(-1)
                    .int16(formats.isBinary(i) ? 1 : 0);
        }
        return description.build();
    }

    static Message row(List<@Nullable Object> values, BindValues formats, Encoding encoding) {
        Message.Builder row = Message.of(Backend.DATA_ROW).int16(values.size());
        for (int i = 0; i < values.size(); i++) {
            Object value = values.get(i);
            if (value == null) {
                row.int32(-1);
            } else {
                byte[] bytes = value instanceof String text
                        ? text.getBytes(encoding.charset())
                        : formats.isBinary(i) ? binary(value) : text(value);
                row.int32(bytes.length).bytes(bytes);
            }
        }
        return row.build();
    }

    private static byte[] text(Object value) {
        String text = value instanceof Boolean truth
                ? (truth ? "t" : "f")
                : value instanceof Instant time ? TIMESTAMP.format(time) : value.toString();
        return text.getBytes(US_ASCII);
    }

    private static byte[] binary(Object value) {
        if (value instanceof Boolean truth) {
            return new byte[] {(byte) (truth ? 1 : 0)};
        }
        if (value instanceof Long number) {
            return ByteBuffer.allocate(8).putLong(number).array();
        }
        return value instanceof Instant time
                ? ByteBuffer.allocate(8)
                        .putLong(ChronoUnit.MICROS.between(POSTGRES_EPOCH, time))
                        .array()
                : ByteBuffer.allocate(4).putInt((Integer) value).array();
    }
}
