package io.walnotify.gateway.protocol;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.List;
import java.util.stream.Stream;

/** A server's message, decoded as far as the gateway needs it. Its text has a character for each byte. */
public sealed interface BackendMessage {
    /** The bytes, to pass on. */
    Message frame();

    /** AuthenticationOk. */
    record AuthenticationOk(Message frame) implements BackendMessage {}

    /** Offers SASL mechanisms. */
    record AuthenticationSasl(Message frame, List<String> mechanisms) implements BackendMessage {}

    /** Holds SCRAM's challenge. */
    record AuthenticationSaslContinue(Message frame, String challenge) implements BackendMessage {}

    /** Holds the server's SCRAM signature. */
    record AuthenticationSaslFinal(Message frame, String signature) implements BackendMessage {}

    /** Any other authentication request, such as for a password. */
    record AuthenticationOther(Message frame) implements BackendMessage {
        public boolean isMd5() {
            return frame.read().int32() == Backend.AUTHENTICATION_MD5_PASSWORD;
        }
    }

    /** Reports a setting. If the frame is not whole, this is only the start of the value. */
    record ParameterStatus(Message frame, String name, String value) implements BackendMessage {}

    /** Gives the backend's process id, and the key with which to cancel its queries. */
    record BackendKeyData(Message frame, int pid) implements BackendMessage {}

    /** Ends the answer to a Query, a Sync or a FunctionCall. */
    record ReadyForQuery(Message frame, TransactionStatus status) implements BackendMessage {}

    /** Ends a statement that has succeeded. */
    record CommandComplete(Message frame, String tag) implements BackendMessage {}

    /**
     * A message that says no more than that a request is done, such as ParseComplete.
     *
     * @param request the type of the client's message that it can end the answer to
     */
    record Completion(Message frame, char request) implements BackendMessage {}

    /** Starts a COPY FROM STDIN. */
    record CopyInResponse(Message frame) implements BackendMessage {}

    /** A row of a result. */
    record DataRow(Message frame) implements BackendMessage {
        /** The text of a row's only column. */
        public String onlyColumn() {
            Message.Reader fields = frame.read();
            fields.int16();
            fields.int32();
            return fields.rest(ISO_8859_1);
        }
    }

    /** An error. After a fatal one, the server closes the connection. */
    record ErrorResponse(Message frame, String sqlState, boolean fatal) implements BackendMessage {}

    /** A notice or a warning. */
    record NoticeResponse(Message frame) implements BackendMessage {}

    /** A notification that the server itself delivers. */
    record NotificationResponse(Message frame) implements BackendMessage {
        public String channel(Encoding encoding) {
            Message.Reader fields = frame.read();
            fields.int32();
            return fields.string(encoding.charset());
        }
    }

    /** Any other message. */
    record Other(Message frame) implements BackendMessage {}

    static BackendMessage decode(Message frame) {
        Message.Reader fields = frame.read();
        return switch (frame.type()) {
            case Backend.AUTHENTICATION -> authentication(frame, fields);
            case Backend.PARAMETER_STATUS -> new ParameterStatus(frame, fields.raw(), fields.raw());
            case Backend.READY_FOR_QUERY -> new ReadyForQuery(frame, TransactionStatus.of(fields.int8()));
            case Backend.COMMAND_COMPLETE -> new CommandComplete(frame, fields.raw());
            case Backend.PARSE_COMPLETE -> new Completion(frame, Frontend.PARSE);
            case Backend.BIND_COMPLETE -> new Completion(frame, Frontend.BIND);
            case Backend.CLOSE_COMPLETE -> new Completion(frame, Frontend.CLOSE);
            case Backend.ROW_DESCRIPTION, Backend.NO_DATA -> new Completion(frame, Frontend.DESCRIBE);
            case Backend.EMPTY_QUERY_RESPONSE, Backend.PORTAL_SUSPENDED -> new Completion(frame, Frontend.EXECUTE);
            case Backend.FUNCTION_CALL_RESPONSE -> new Completion(frame, Frontend.FUNCTION_CALL);
            case Backend.COPY_IN_RESPONSE -> new CopyInResponse(frame);
            case Backend.DATA_ROW -> new DataRow(frame);
            case Backend.ERROR_RESPONSE ->
                new ErrorResponse(
                        frame,
                        Backend.field(frame, 'C'),
                        !Backend.field(frame, 'V').equals("ERROR"));
            case Backend.NOTICE_RESPONSE -> new NoticeResponse(frame);
            case Backend.NOTIFICATION_RESPONSE -> new NotificationResponse(frame);
            case Backend.BACKEND_KEY_DATA -> new BackendKeyData(frame, fields.int32());
            default -> new Other(frame);
        };
    }

    private static BackendMessage authentication(Message frame, Message.Reader fields) {
        return switch (fields.int32()) {
            case Backend.AUTHENTICATION_OK -> new AuthenticationOk(frame);
            case Backend.AUTHENTICATION_SASL ->
                new AuthenticationSasl(
                        frame,
                        Stream.generate(fields::raw)
                                .takeWhile(name -> !name.isEmpty())
                                .toList());
            case Backend.AUTHENTICATION_SASL_CONTINUE -> new AuthenticationSaslContinue(frame, fields.rest(ISO_8859_1));
            case Backend.AUTHENTICATION_SASL_FINAL -> new AuthenticationSaslFinal(frame, fields.rest(ISO_8859_1));
            default -> new AuthenticationOther(frame);
        };
    }
}
