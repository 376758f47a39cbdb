package io.walnotify.gateway.protocol;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The first packet of a connection, which has a length and a code but no type. */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and never changed.
public record Startup(byte[] packet) {
    /** What the packet asks for. */
    public enum Kind {
        TLS,
        GSS,
        CANCEL,
        SESSION
    }

    /** The server's own limit. */
    private static final int MAX_LENGTH = 10_000;

    private static final int CANCEL_REQUEST = 80877102;
    private static final int SSL_REQUEST = 80877103;
    private static final int GSSENC_REQUEST = 80877104;

    public static byte[] sslRequest() {
        return ByteBuffer.allocate(8).putInt(8).putInt(SSL_REQUEST).array();
    }

    /** Takes a packet from the buffer, or nothing if it is not all there yet. */
    public static @Nullable Startup read(ByteBuf in) {
        if (in.readableBytes() < 4) {
            return null;
        }
        int length = in.getInt(in.readerIndex());
        if (length < 8 || length > MAX_LENGTH) {
            throw new Refusal(
                    Cause.PROTOCOL_VIOLATION,
                    "a start-up packet has 8 to " + MAX_LENGTH + " bytes, and this one claims "
                            + Integer.toUnsignedString(length));
        }
        return in.readableBytes() < length ? null : new Startup(ByteBufUtil.getBytes(in.readSlice(length)));
    }

    /** The protocol's version is for the client and the server to settle. */
    public Kind kind() {
        return switch (ByteBuffer.wrap(packet).getInt(4)) {
            case SSL_REQUEST -> Kind.TLS;
            case GSSENC_REQUEST -> Kind.GSS;
            case CANCEL_REQUEST -> Kind.CANCEL;
            default -> Kind.SESSION;
        };
    }

    public String user() {
        return parameter("user");
    }

    /** The role's name as the server takes it: unconverted, with a character for each byte. */
    public String rawUser() {
        return parameter("user", ISO_8859_1);
    }

    public String database() {
        return parameter("database").isEmpty() ? user() : parameter("database");
    }

    public String applicationName() {
        return parameter("application_name");
    }

    public boolean isReplication() {
        return !parameter("replication").matches("(?i)|0|f|fa|fal|fals|false|n|no|of|off");
    }

    private String parameter(String wanted) {
        return parameter(wanted, UTF_8);
    }

    /** As in the server, the last of a repeated parameter counts. */
    private String parameter(String wanted, Charset charset) {
        String found = "";
        for (var fields = new Message.Reader(Arrays.copyOfRange(packet, 8, packet.length)); fields.hasMore(); ) {
            String name = fields.string(UTF_8);
            String value = fields.string(charset);
            found = name.equals(wanted) ? value : found;
        }
        return found;
    }
}
