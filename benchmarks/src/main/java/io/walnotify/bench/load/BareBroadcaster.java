package io.walnotify.bench.load;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Message;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;

/**
 * The least that can broadcast: a process that writes each message of its first connection to all the others, in a plain loop. It
 * lets those in without a login. The arguments are its port and their number.
 */
public final class BareBroadcaster {
    private BareBroadcaster() {}

    /** What the first connection sends for a broadcast. */
    public static byte[] message(int sequence) {
        byte[] payload = "x".repeat(Stamp.LENGTH).getBytes(US_ASCII);
        Stamp.write(payload, 0, 0, sequence, System.nanoTime());
        return Backend.notification(0, new byte[] {'c'}, payload);
    }

    public static void main(String[] args) throws IOException {
        try (ServerSocketChannel port = ServerSocketChannel.open()
                .bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[0])), 4096)) {
            System.out.println("ready");
            InputStream trigger = port.accept().socket().getInputStream();
            byte[] ready = Message.of('Z').int8('I').build().encode();
            List<SocketChannel> sockets = new ArrayList<>();
            while (sockets.size() < Integer.parseInt(args[1])) {
                SocketChannel socket = port.accept().setOption(StandardSocketOptions.TCP_NODELAY, true);
                socket.write(new ByteBuffer[] {ByteBuffer.wrap(ready), ByteBuffer.wrap(ready)});
                sockets.add(socket);
            }
            ByteBuffer message = ByteBuffer.allocateDirect(message(0).length);
            while (message.clear().put(trigger.readNBytes(message.capacity())).position() > 0) {
                for (SocketChannel socket : sockets) {
                    socket.write(message.flip());
                }
            }
        }
    }
}
