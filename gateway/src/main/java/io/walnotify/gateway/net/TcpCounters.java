package io.walnotify.gateway.net;

import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.unix.RawUnixChannelOption;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * What the kernel knows of a socket's output. Where it cannot be asked, both counts are zero, so all that it has taken seems acknowledged.
 *
 * @param written the bytes that it has taken
 * @param peerIsSilent whether it is sending some again, although the peer had room for them
 */
public record TcpCounters(long written, long acknowledged, boolean peerIsSilent) {
    private static final TcpCounters UNKNOWN = new TcpCounters(0, 0, false);

    /** Linux's {@code struct tcp_info}, of which Netty's own class has only the start, and the offsets of its fields. */
    private static final ChannelOption<ByteBuffer> TCP_INFO =
            new RawUnixChannelOption("walnotify.TCP_INFO", 6, 11, 232);

    private static final int RETRANSMITS = 2;
    private static final int UNACKED = 24;
    private static final int BYTES_ACKED = 120;
    private static final int NOTSENT_BYTES = 144;
    private static final int BYTES_SENT = 200;
    private static final int BYTES_RETRANS = 208;
    private static final int SND_WND = 228;

    public static TcpCounters of(Channel socket) {
        if (!(socket instanceof EpollSocketChannel) || !socket.isOpen()) {
            return UNKNOWN;
        }
        ByteBuffer info = socket.config().getOption(TCP_INFO).order(ByteOrder.nativeOrder());
        long acknowledged = info.getLong(BYTES_ACKED);
        boolean inFlight = info.getInt(UNACKED) > 0;
        long sent = inFlight ? info.getLong(BYTES_SENT) - info.getLong(BYTES_RETRANS) : acknowledged;
        return new TcpCounters(
                sent + info.getInt(NOTSENT_BYTES),
                acknowledged,
                inFlight && info.get(RETRANSMITS) != 0 && info.getInt(SND_WND) != 0);
    }
}
