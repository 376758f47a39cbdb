package io.walnotify.it.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.gateway.protocol.Message;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Wait;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;

/** A client that logs in a packet at a time, from a loopback address of its choice. */
final class LoginClient implements AutoCloseable {
    static final String LOCAL = "127.0.0.1";

    /** On loopback, and yet remote to the gateway. */
    static final String REMOTE = "127.0.0.2";

    static final int CANCEL_REQUEST = 80877102;
    static final int SSL_REQUEST = 80877103;
    static final int GSSENC_REQUEST = 80877104;

    private final RunningGateway gateway;
    private Socket socket;

    LoginClient(RunningGateway gateway, String from) throws IOException {
        this.gateway = gateway;
        socket = new Socket(InetAddress.getByName(LOCAL), gateway.port(), InetAddress.getByName(from), 0);
        socket.setSoTimeout((int) Wait.LIMIT.toMillis());
    }

    /** A connection by pgjdbc, as a role whose password is its name unless the parameters give another. */
    static Client login(RunningGateway gateway, String role, String... parameters) {
        String url = "jdbc:postgresql://%s:%d/%s?%s"
                .formatted(LOCAL, gateway.port(), gateway.database(), String.join("&", parameters));
        try {
            return new Client(DriverManager.getConnection(url, role, role));
        } catch (SQLException e) {
            throw new Client.Refused(e);
        }
    }

    static void assertLoginRefused(RunningGateway gateway, String role, String parameters, String state, String text) {
        assertThatThrownBy(() -> login(gateway, role, parameters).close())
                .isInstanceOfSatisfying(Client.Refused.class, refused -> {
                    assertThat(refused).hasMessageContaining(text);
                    assertThat(refused.state()).isEqualTo(state);
                });
    }

    static byte[] packet(int... words) {
        ByteBuffer packet = ByteBuffer.allocate(4 + 4 * words.length).putInt(4 + 4 * words.length);
        IntStream.of(words).forEach(packet::putInt);
        return packet.array();
    }

    /** A Query or a PasswordMessage. */
    static byte[] message(char type, String text) {
        return Message.of(type).string(text, UTF_8).build().encode();
    }

    byte[] startup(String role) {
        byte[] fields = ("user\0" + role + "\0database\0" + gateway.database() + "\0\0").getBytes(UTF_8);
        return ByteBuffer.allocate(8 + fields.length)
                .putInt(8 + fields.length)
                .putInt(3 << 16)
                .put(fields)
                .array();
    }

    LoginClient start(String role) throws IOException {
        return send(startup(role));
    }

    /** In one write. */
    LoginClient send(byte[]... parts) throws IOException {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        Stream.of(parts).forEach(all::writeBytes);
        all.writeTo(socket.getOutputStream());
        return this;
    }

    /** The one-byte answer to a request for encryption. */
    char ask(int request) throws IOException {
        return (char) send(packet(request)).socket.getInputStream().read();
    }

    LoginClient startTls(SSLContext trust, String... protocols) throws IOException {
        SSLSocket tls = (SSLSocket) trust.getSocketFactory().createSocket(socket, LOCAL, gateway.port(), true);
        SSLParameters parameters = tls.getSSLParameters();
        parameters.setApplicationProtocols(protocols);
        tls.setSSLParameters(parameters);
        tls.startHandshake();
        socket = tls;
        return this;
    }

    boolean hasAnswer() {
        try {
            return socket.getInputStream().available() > 0;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    Message next() throws IOException {
        DataInputStream in = new DataInputStream(socket.getInputStream());
        char type = (char) in.readUnsignedByte();
        byte[] body = in.readNBytes(in.readInt() - 4);
        return new Message(type, body, body.length);
    }

    /** Skips to the next message of a type. No error may come first. */
    Message await(char type) throws IOException {
        for (Message message = next(); ; message = next()) {
            if (message.type() == type) {
                return message;
            }
            assertThat(message.type()).as(message.read().rest(UTF_8)).isNotEqualTo('E');
        }
    }

    /** The code of the next message, which must be an authentication request. */
    int challenge() throws IOException {
        Message request = next();
        assertThat(request.type()).as(request.read().rest(UTF_8)).isEqualTo('R');
        return request.read().int32();
    }

    /** The next message is this FATAL error, and it is the last. */
    void assertRefused(String state, String text) throws IOException {
        assertThat(next().read().rest(UTF_8)).contains("SFATAL\0", "C" + state + "\0", text);
        assertClosed();
    }

    void assertClosed() throws IOException {
        assertThat(socket.getInputStream().read()).isEqualTo(-1);
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
