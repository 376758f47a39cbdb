package io.walnotify.gateway.protocol;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.Collection;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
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

    /** {@code -c name=value}, {@code --name=value}, or any other word. A backslash escapes a space. */
    private static final Pattern OPTION =
            Pattern.compile("(?s)(?:-c\\s*+|--)([^\\s=]++)=((?:\\\\.|\\S)*+)|(?:\\\\.|\\S)++");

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

    /** Of a cancel request: the pid and the key, as BackendKeyData has them. */
    public ByteBuffer cancelKey() {
        return ByteBuffer.wrap(packet, 8, packet.length - 8);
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

    /** A setting's value, be it a parameter of its own or in {@code options}, or empty. The name is in lower case. */
    public String setting(String name) {
        String found = "";
        for (MatchResult option : OPTION.matcher(parameter("options")).results().toList()) {
            found = name.equalsIgnoreCase(option.group(1)) ? option.group(2).replaceAll("(?s)\\\\(.)", "$1") : found;
        }
        // As in the server, a parameter of its own counts before the options.
        return parameter(name).isEmpty() ? found : parameter(name);
    }

    /** The same packet less these settings, for a pooler, which refuses those that it does not know. */
    public Startup without(Collection<String> settings) {

        Message.Builder kept = Message.of(' ').bytes(Arrays.copyOfRange(packet, 4, 8));
        for (var fields = new Message.Reader(Arrays.copyOfRange(packet, 8, packet.length - 1)); fields.hasMore(); ) {
            String name = fields.raw();
            String value = fields.raw();
            if (name.equals("options")) {
                value = OPTION.matcher(value)
                        .replaceAll(option -> option.group(1) != null
                                        && settings.contains(option.group(1).toLowerCase(Locale.ROOT))
                                ? ""
                                : "$0")
                        .strip();
            }
            if (!settings.contains(name.toLowerCase(Locale.ROOT)) && !(name.equals("options") && value.isEmpty())) {
                kept.raw(name).raw(value);
            }
        }
        byte[] typed = kept.int8(0).build().encode();
        return new Startup(Arrays.copyOfRange(typed, 1, typed.length));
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
            found = name.equals(wanted) || (wanted.contains(".") && name.equalsIgnoreCase(wanted)) ? value : found;
        }
        return found;
    }
}
