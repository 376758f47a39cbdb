package io.walnotify.gateway.server;

import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.groupingBy;

import io.netty.channel.Channel;
import io.walnotify.hub.channels.ChannelPattern;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Who has logged in, and what each listens to. Its size is bounded, however many clients and channels there are.
 *
 * @param total how many clients there are, listed or not
 * @param connections those furthest behind, and among equals those that logged in first
 */
public record ConnectionReport(int total, List<Connection> connections) {
    private static final int MAX_CONNECTIONS = 1000;
    private static final int MAX_CHANNELS = 20;

    private static final Comparator<Connection> FURTHEST_BEHIND = comparingLong(Connection::unreadBytes)
            .reversed()
            .thenComparing(connection -> connection.login().time());

    /**
     * What a client said at its start-up, and when the server let it in.
     *
     * @param listensIn the database whose notifications it can hear, for which a pooler may have another name
     */
    public record Login(
            InetSocketAddress address,
            String user,
            String database,
            @Nullable String listensIn,
            String application,
            boolean tls,
            Instant time) {}

    /**
     * One client.
     *
     * @param channels the first that it listened to, of {@code channelCount}
     * @param unreadBytes what the log keeps for it, which is what the lag limit applies to
     */
    public record Connection(Login login, List<String> channels, int channelCount, long unreadBytes) {}

    /** Asks each event loop about its own clients. With a channel, only its listeners count. */
    static CompletableFuture<ConnectionReport> of(Collection<Channel> clients, @Nullable String channel) {
        return clients.stream().collect(groupingBy(Channel::eventLoop)).entrySet().stream()
                .map(loop -> CompletableFuture.supplyAsync(() -> onEventLoop(loop.getValue(), channel), loop.getKey()))
                .reduce(
                        CompletableFuture.completedFuture(new ConnectionReport(0, List.of())),
                        (some, more) -> some.thenCombine(more, ConnectionReport::plus));
    }

    private static ConnectionReport onEventLoop(List<Channel> clients, @Nullable String channel) {
        List<Connection> all = clients.stream()
                .map(ConnectedClient::of)
                .filter(Objects::nonNull)
                .filter(client -> channel == null
                        || client.channels().contains(channel)
                        || client.channels().contains(ChannelPattern.key(channel)))
                .map(client -> new Connection(
                        client.login(),
                        client.channels().stream()
                                .limit(MAX_CHANNELS)
                                .map(ChannelPattern::written)
                                .toList(),
                        client.channels().size(),
                        client.unreadBytes()))
                .toList();
        return new ConnectionReport(all.size(), all);
    }

    private ConnectionReport plus(ConnectionReport other) {
        return new ConnectionReport(
                total + other.total,
                Stream.concat(connections.stream(), other.connections.stream())
                        .sorted(FURTHEST_BEHIND)
                        .limit(MAX_CONNECTIONS)
                        .toList());
    }
}
