package io.walnotify.gateway.protocol;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;
import java.util.List;

/** The types of a server's messages, named as in the PostgreSQL manual, and those that the gateway writes itself. */
public final class Backend {
    public static final char AUTHENTICATION = 'R';
    public static final char PARAMETER_STATUS = 'S';
    public static final char BACKEND_KEY_DATA = 'K';
    public static final char READY_FOR_QUERY = 'Z';
    public static final char COMMAND_COMPLETE = 'C';
    public static final char EMPTY_QUERY_RESPONSE = 'I';
    public static final char PORTAL_SUSPENDED = 's';
    public static final char PARSE_COMPLETE = '1';
    public static final char BIND_COMPLETE = '2';
    public static final char CLOSE_COMPLETE = '3';
    public static final char PARAMETER_DESCRIPTION = 't';
    public static final char ROW_DESCRIPTION = 'T';
    public static final char NO_DATA = 'n';
    public static final char DATA_ROW = 'D';
    public static final char COPY_IN_RESPONSE = 'G';
    public static final char ERROR_RESPONSE = 'E';
    public static final char FUNCTION_CALL_RESPONSE = 'V';
    public static final char NOTICE_RESPONSE = 'N';
    public static final char NOTIFICATION_RESPONSE = 'A';

    static final int AUTHENTICATION_OK = 0;
    static final int AUTHENTICATION_CLEARTEXT_PASSWORD = 3;
    static final int AUTHENTICATION_MD5_PASSWORD = 5;
    static final int AUTHENTICATION_SASL = 10;
    static final int AUTHENTICATION_SASL_CONTINUE = 11;
    static final int AUTHENTICATION_SASL_FINAL = 12;

    private Backend() {}

    public static Message authenticationCleartextPassword() {
        return Message.of(AUTHENTICATION)
                .int32(AUTHENTICATION_CLEARTEXT_PASSWORD)
                .build();
    }

    public static Message authenticationSasl(List<String> mechanisms) {
        Message.Builder offer = Message.of(AUTHENTICATION).int32(AUTHENTICATION_SASL);
        mechanisms.forEach(offer::raw);
        return offer.int8(0).build();
    }

    public static Message commandComplete(String tag) {
        return Message.of(COMMAND_COMPLETE).raw(tag).build();
    }

    public static Message parameterStatus(String name, String value) {
        return Message.of(PARAMETER_STATUS).raw(name).raw(value).build();
    }

    /** Already encoded, since it is sent more often than any other. */
    public static byte[] notification(int pid, byte[] channel, byte[] payload) {
        int length = 4 + 4 + channel.length + 1 + payload.length + 1;
        return ByteBuffer.allocate(1 + length)
                .put((byte) NOTIFICATION_RESPONSE)
                .putInt(length)
                .putInt(pid)
                .put(channel)
                .put((byte) 0)
                .put(payload)
                .array();
    }

    public static Message error(String severity, String sqlState, String text, Encoding encoding) {
        return report(ERROR_RESPONSE, severity, sqlState, text, encoding);
    }

    public static Message warning(String text, Encoding encoding) {
        return report(NOTICE_RESPONSE, "WARNING", "01000", text, encoding);
    }

    private static Message report(char type, String severity, String sqlState, String text, Encoding encoding) {
        return Message.of(type)
                .raw("S" + severity)
                .raw("V" + severity)
                .raw("C" + sqlState)
                .string("Mwalnotify gateway: " + text, encoding.charset())
                .int8(0)
                .build();
    }

    /** A copy of a RowDescription in which the columns of one name have another. */
    public static Message withColumnsRenamed(Message description, String from, String to) {
        Message.Reader fields = description.read();
        int columns = fields.int16();
        Message.Builder renamed = Message.of(ROW_DESCRIPTION).int16(columns);
        for (int i = 0; i < columns; i++) {
            String name = fields.raw();
            renamed.raw(name.equals(from) ? to : name)
                    .int32(fields.int32())
                    .int16(fields.int16())
                    .int32(fields.int32())
                    .int16(fields.int16())
                    .int32(fields.int32())
                    .int16(fields.int16());
        }
        return renamed.build();
    }

    /** A field of an ErrorResponse, such as C for its SQLSTATE; empty if it has none. */
    public static String field(Message report, char code) {
        for (Message.Reader fields = report.read(); fields.hasMore(); ) {
            int found = fields.int8();
            String value = fields.raw();
            if (found == code) {
                return value;
            }
        }
        return "";
    }

    /** A copy of an ErrorResponse with a new value for a field that it has. */
    public static Message withField(Message report, char code, String value) {
        for (Message.Reader fields = report.read(); fields.hasMore(); ) {
            int found = fields.int8();
            int start = fields.position();
            int end = fields.skipString();
            if (found == code) {
                return report.splice(start, end, value.getBytes(ISO_8859_1));
            }
        }
        return report;
    }
}
