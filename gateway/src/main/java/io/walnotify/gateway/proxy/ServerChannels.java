package io.walnotify.gateway.proxy;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.Printable;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.hub.channels.ChannelPattern;
import io.walnotify.hub.fanout.ChannelDelta;
import io.walnotify.hub.fanout.Subscription;
import java.time.Duration;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * On a primary, keeps the server's own set of channels equal to the gateway's, so that the client hears both stock
 * NOTIFY and the WAL.
 *
 * <p>A plain LISTEN there goes to both. The sets drift apart in two ways: the server has none of the channels from
 * before a promotion, and the gateway cannot see a LISTEN or UNLISTEN inside a function. So while the session is idle,
 * background queries repair either side. The client is warned of the stretch that it did not hear.
 *
 * <p>Where the feed carries stock NOTIFY itself, the server is given no channel, and the gateway only takes over those
 * that a function has listened to, and {@link HiddenListens} has not found.
 */
final class ServerChannels {
    /** How long after other statements the server is asked, and so how often at most. */
    private static final Duration DELAY = Duration.ofSeconds(1);

    private static final int LISTENS_AT_ONCE = 100;
    static final String ASK = """
        SELECT pg_catalog.encode(pg_catalog.convert_to(c, 'UTF8'), 'hex') FROM pg_catalog.pg_listening_channels() AS c""";

    private enum Check {
        NOT_NEEDED,
        SCHEDULED,
        DUE
    }

    private final ConnectionPair connection;
    private final ProxyOptions options;
    private final Listening listening;
    private final Subscription subscription;
    private final BackgroundQueries background;

    /** Whether the server was sent UNLISTEN in place of a LISTEN, so that it may lack any of the channels. */
    private boolean sentUnlisten;

    /** After a promotion, the channels that the server has yet to be given. */
    private final Set<String> missingOnServer = new LinkedHashSet<>();

    private long promotions;
    private Check check = Check.NOT_NEEDED;
    private boolean repairFailed;

    ServerChannels(ConnectionPair connection, ProxyOptions options, Listening listening, BackgroundQueries background) {
        this.connection = connection;
        this.options = options;
        this.listening = listening;
        this.subscription = listening.subscription();
        this.background = background;
        this.promotions = listening.hub().promotions();
        updateHearing();
    }

    /** Until the server has every channel, the WAL's copies stand in for stock NOTIFY. */
    private void updateHearing() {
        listening.setBackendListens(listensOnServer() && !sentUnlisten && missingOnServer.isEmpty());
    }

    long footprint() {
        return 64L * missingOnServer.size();
    }

    void subscribed(Plan.Form form) {
        sentUnlisten |= form == Plan.Form.AS_UNLISTEN && options.listensOnPrimary();
        updateHearing();
    }

    /** Whether all that the server delivers is for the client. Otherwise it could be what the feed delivers too, or have no id. */
    boolean deliversForItself() {
        return listensAlone() && !listening.hub().hasRules();
    }

    private boolean listensAlone() {
        return !options.hear().stock()
                && !listening.hearsHubAlone()
                && options.backend().pooler() == null;
    }

    /** A pooled backend's notifications are for whoever has left a LISTEN there. It throws if the role may not hear the channel. */
    boolean isForClient(String channel) {
        boolean passesOn = listensAlone() || (options.backend().pooler() == null && !listening.serves(channel));
        if (passesOn) {
            subscription.admission().requireAllowed(channel);
        }
        return passesOn;
    }

    /** Notes a statement that could have called a function. */
    void scheduleCheck() {
        if (options.looksForFunctionListens(connection.parameters()) && check == Check.NOT_NEEDED) {
            check = Check.SCHEDULED;
            connection.later().after(DELAY, () -> check = Check.DUE);
        }
    }

    /** Starts a background query if one is called for. The session must be idle. */
    void whileIdle() {
        if (sentUnlisten && listensOnServer()) {
            sentUnlisten = false;
            missingOnServer.addAll(listening.names());
            updateHearing();
        }
        // The server reports a promotion only in an answer, so an idle listener asks when the feed has seen one.
        boolean maybePromoted = promotions != listening.hub().promotions() && sentUnlisten;
        promotions = listening.hub().promotions();
        if (!missingOnServer.isEmpty() && !repairFailed) {
            listenOnServer();
        } else if (check == Check.DUE || maybePromoted) {
            check = Check.NOT_NEEDED;
            repairFailed = false;
            Subscription.Mark asked = subscription.requestSent(List.of());
            background.run(
                    List.of(ASK), rows -> rows.ifPresentOrElse(found -> adopt(found, asked), this::scheduleCheck));
            background.limitWait();
        }
    }

    private void listenOnServer() {
        List<String> batch = missingOnServer.stream().limit(LISTENS_AT_ONCE).toList();

        List<String> statements = batch.stream()
                .filter(listening::has)
                .map(channel -> "LISTEN \"" + channel.replace("\"", "\"\"") + '"')
                .toList();
        background.run(statements, result -> {
            repairFailed = result.isEmpty();
            if (repairFailed) {
                scheduleCheck();
                return;
            }
            batch.forEach(missingOnServer::remove);
            updateHearing();
            if (missingOnServer.isEmpty() && !subscription.channels().isEmpty()) {
                warn("the server was promoted; stock NOTIFY is heard from now on, and any sent just before was not");
            }
        });
        background.limitWait();
    }

    static List<String> channelsIn(List<String> rows) {
        return rows.stream()
                .map(hex -> new String(HexFormat.of().parseHex(hex), UTF_8))
                .toList();
    }

    /** Takes over what functions have done to the server's set. */
    private void adopt(List<String> rows, Subscription.Mark asked) {
        if (sentUnlisten) {
            // This answer has only shown whether the server was promoted.
            return;
        }
        Set<String> onServer = new LinkedHashSet<>(channelsIn(rows));
        Set<String> removed = subscription.channels().stream()
                .filter(key -> listensOnServer()
                        && !onServer.contains(ChannelPattern.written(key))
                        && !missingOnServer.contains(ChannelPattern.written(key)))
                .collect(Collectors.toSet());
        Set<String> added = onServer.stream()
                .filter(name -> !listening.has(name))
                .map(listening.transaction().settings()::keyOf)
                .collect(Collectors.toCollection(LinkedHashSet::new));
        if (added.stream().anyMatch(ChannelPattern::isKey)) {
            listening.usePatterns();
        }
        if (!subscription.admission().admitsAtOnce(added)) {
            scheduleCheck();
            return;
        }
        if (!added.isEmpty() || !removed.isEmpty()) {
            subscription.commit(new ChannelDelta(false, added, removed, Map.of()), asked, listening.plainHearing());
            subscription.transactionEnded(asked);
        }
        if (!added.isEmpty()) {
            warn(
                    "LISTEN "
                            + Printable.quote(
                                    ChannelPattern.written(added.iterator().next()))
                            + " ran inside a function; walnotify.notify() is heard from now on, and any sent just before was not");
        }
    }

    private boolean listensOnServer() {
        return options.listensOnServer(connection.parameters());
    }

    private void warn(String text) {
        connection.toClient(Backend.warning(text, connection.parameters().encoding()));
    }
}
