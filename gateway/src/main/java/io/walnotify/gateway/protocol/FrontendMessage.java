package io.walnotify.gateway.protocol;

/**
 * A client's message, decoded as far as the gateway needs it. Names are cut to the 63 bytes that the server goes by,
 * and have a character for each byte.
 */
public sealed interface FrontendMessage {
    /** The bytes, to pass on. */
    Message frame();

    /** What a Describe or a Close is about. */
    enum Target {
        STATEMENT,
        PORTAL
    }

    /** A message that holds SQL, in this range of its body. */
    sealed interface Sql extends FrontendMessage {
        int start();

        int end();
    }

    /** Runs any number of statements, in the simple protocol. */
    record Query(Message frame, int start, int end) implements Sql {}

    /** Prepares a statement. */
    record Parse(Message frame, String statement, int start, int end) implements Sql {}

    /** Makes a portal of a statement. */
    record Bind(Message frame, String portal, String statement) implements FrontendMessage {}

    /** Asks for the parameters and the columns of a statement or a portal. */
    record Describe(Message frame, Target target, String name) implements FrontendMessage {}

    /** Runs a portal. */
    record Execute(Message frame, String portal) implements FrontendMessage {}

    /** Forgets a statement or a portal. */
    record Close(Message frame, Target target, String name) implements FrontendMessage {}

    /** Ends a series of extended-protocol messages, and commits unless a transaction block is open. */
    record Sync(Message frame) implements FrontendMessage {}

    /** Asks for the answers so far. */
    record Flush(Message frame) implements FrontendMessage {}

    /** Calls a function by its oid. */
    record FunctionCall(Message frame) implements FrontendMessage {}

    /** CopyDone or CopyFail. */
    record CopyEnd(Message frame) implements FrontendMessage {}

    /** Any answer to an authentication request. */
    record Password(Message frame) implements FrontendMessage {}

    /** Announces that the client will close the connection. */
    record Terminate(Message frame) implements FrontendMessage {}

    /** Any other message. */
    record Other(Message frame) implements FrontendMessage {}

    /** A malformed message gives empty names, and the complaint is left to the server. */
    static FrontendMessage decode(Message frame) {
        Message.Reader fields = frame.read();
        return switch (frame.type()) {
            case Frontend.QUERY -> new Query(frame, 0, fields.skipString());
            case Frontend.PARSE -> new Parse(frame, name(fields, frame), fields.position(), fields.skipString());
            case Frontend.BIND -> new Bind(frame, name(fields, frame), name(fields, frame));
            case Frontend.DESCRIBE -> new Describe(frame, target(fields), name(fields, frame));
            case Frontend.EXECUTE -> new Execute(frame, name(fields, frame));
            case Frontend.CLOSE -> new Close(frame, target(fields), name(fields, frame));
            case Frontend.SYNC -> new Sync(frame);
            case Frontend.FLUSH -> new Flush(frame);
            case Frontend.FUNCTION_CALL -> new FunctionCall(frame);
            case Frontend.COPY_DONE, Frontend.COPY_FAIL -> new CopyEnd(frame);
            case Frontend.PASSWORD -> new Password(frame);
            case Frontend.TERMINATE -> new Terminate(frame);
            default -> new Other(frame);
        };
    }

    private static Target target(Message.Reader fields) {
        return fields.int8() == Frontend.STATEMENT ? Target.STATEMENT : Target.PORTAL;
    }

    private static String name(Message.Reader fields, Message frame) {
        String name = fields.raw();
        if (!fields.hasMore() && !frame.isWhole()) {
            throw new Refusal(
                    Cause.LIMIT_EXCEEDED,
                    "the names of a statement and a portal may have " + MessageLimits.NAMES + " bytes together");
        }
        return name.substring(0, Math.min(name.length(), 63));
    }
}
