package io.walnotify.gateway.protocol;

import java.util.List;

/** The types of a client's messages, named as in the PostgreSQL manual, and those that the gateway writes itself. */
public final class Frontend {
    public static final char PASSWORD = 'p';
    public static final char QUERY = 'Q';
    public static final char PARSE = 'P';
    public static final char BIND = 'B';
    public static final char DESCRIBE = 'D';
    public static final char EXECUTE = 'E';
    public static final char CLOSE = 'C';
    public static final char SYNC = 'S';
    public static final char FLUSH = 'H';
    public static final char FUNCTION_CALL = 'F';
    public static final char COPY_DONE = 'c';
    public static final char COPY_FAIL = 'f';
    public static final char TERMINATE = 'X';

    /** What a Describe or a Close is about. */
    public static final char STATEMENT = 'S';

    public static final char PORTAL = 'P';

    private Frontend() {}

    /** Runs a statement under a name of its own, which leaves the client's unnamed statement and portal alone. */
    public static List<Message> runAs(String name, byte[] sql) {
        Message closeStatement = Message.of(CLOSE).int8(STATEMENT).raw(name).build();
        return List.of(
                // An error in an earlier run may have skipped its Close.
                closeStatement,
                Message.of(PARSE).raw(name).bytes(sql).int8(0).int16(0).build(),
                Message.of(BIND).raw(name).raw(name).int16(0).int16(0).int16(0).build(),
                Message.of(EXECUTE).raw(name).int32(0).build(),
                Message.of(CLOSE).int8(PORTAL).raw(name).build(),
                closeStatement);
    }
}
