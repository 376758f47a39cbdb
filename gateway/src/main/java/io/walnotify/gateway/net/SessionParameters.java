package io.walnotify.gateway.net;

import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.Encoding;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.sql.Dialect;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The settings that the server has reported for a session. */
public final class SessionParameters {
    private static final int LONGEST_KEPT = 256;

    private final boolean reportReadWrite;

    /** What the client was told, by name in lower case. The strings are interned, since most sessions have the same. */
    private final Map<String, String> reported = new HashMap<>();

    private byte[] cancelKey = {};
    private int backendPid;
    private Encoding client = Encoding.UTF8;
    private Encoding server = Encoding.UTF8;
    private boolean standardConformingStrings = true;
    private boolean standby;

    /** With {@code reportReadWrite}, a standby is reported as a server that can be written to. */
    public SessionParameters(boolean reportReadWrite) {
        this.reportReadWrite = reportReadWrite;
    }

    /** Notes a setting, and returns what the client is to be told. */
    public Message observe(BackendMessage.ParameterStatus status) {
        String name = status.name();
        String value = status.value();
        switch (name) {
            case "client_encoding" -> client = Encoding.named(value);
            case "server_encoding" -> server = Encoding.named(value);
            case "standard_conforming_strings" -> standardConformingStrings = value.equals("on");
            case "in_hot_standby" -> standby = value.equals("on");
            default -> {}
        }
        // These two are what libpq's target_session_attrs goes by.
        boolean hidden =
                reportReadWrite && (name.equals("in_hot_standby") || name.equals("default_transaction_read_only"));
        String told = hidden ? "off" : value;
        reported.compute(
                name.toLowerCase(Locale.ROOT).intern(),
                (key, old) -> told.length() > LONGEST_KEPT ? null : told.intern());
        return hidden ? Backend.parameterStatus(name, told) : status.frame();
    }

    public void observe(BackendMessage.BackendKeyData key) {
        backendPid = key.pid();
        cancelKey = key.frame().body();
    }

    /** What a cancel request for the session has. */
    public ByteBuffer cancelKey() {
        return ByteBuffer.wrap(cancelKey);
    }

    public int backendPid() {
        return backendPid;
    }

    /** What the client was last told of a setting, with a character for each byte. The name is in lower case. */
    public @Nullable String reported(String name) {
        return reported.get(name);
    }

    /** Whether the server is a standby that the client is to take for a primary. */
    public boolean hidesStandby() {
        return reportReadWrite && standby;
    }

    /** If either side says SQL_ASCII nothing is converted, so the client speaks the server's encoding. */
    public Encoding encoding() {
        return client.name().equals("SQL_ASCII") || server.name().equals("SQL_ASCII") ? server : client;
    }

    public Dialect dialect() {
        return new Dialect(encoding(), server, standardConformingStrings);
    }

    public boolean onStandby() {
        return standby;
    }
}
