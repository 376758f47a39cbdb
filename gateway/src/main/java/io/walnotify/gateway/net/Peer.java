package io.walnotify.gateway.net;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.walnotify.gateway.protocol.Framer;

/** One socket of a pair, with what has been read from it and what is to be written. */
record Peer(Channel channel, Framer input, SocketWriter output) {
    Peer(Channel channel, ConnectionMemory memory) {
        this(channel, new Framer(memory::reserveMessage), new SocketWriter(channel));
    }

    /** Gives the socket's events to another handler. TLS stays in front of it. */
    static void handOver(Channel channel, ChannelHandler handler) {
        channel.pipeline().replace(channel.pipeline().last(), null, handler);
    }

    void setReading(boolean reading) {
        if (channel.config().isAutoRead() != reading) {
            channel.config().setAutoRead(reading);
        }
    }

    long heapBytes() {
        return input.footprint() + output.heapBytes();
    }

    long bufferBytes() {
        return input.unread() + output.bufferBytes();
    }
}
