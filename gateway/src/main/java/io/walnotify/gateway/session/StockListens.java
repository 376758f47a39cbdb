package io.walnotify.gateway.session;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.Printable;
import io.walnotify.gateway.feed.Listener;
import io.walnotify.gateway.session.Request.Origin;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.wire.Backend;
import io.walnotify.gateway.wire.Message;
import java.nio.charset.Charset;
import java.time.Duration;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * On a primary, keeps the server's own set of channels equal to the gateway's, so that the client hears both stock
 * NOTIFY and the WAL.
 *
 * <p>A plain LISTEN there goes to both. The sets drift apart in two ways: the server has none of the channels from
 * before a promotion, and the gateway cannot see a LISTEN or UNLISTEN inside a function. So while the session is idle
 * an errand asks the server for its set, and repairs either side. The client is warned of the stretch it did not hear.
 */
final class StockListens {
    /** How long after other statements the server is asked, and so how often at most. */
    private static final Duration DELAY = Duration.ofSeconds(1);

    private static final byte[] ASK = """
            SELECT pg_catalog.encode(pg_catalog.convert_to(c, 'UTF8'), 'hex') FROM pg_catalog.pg_listening_channels() AS c""".getBytes(US_ASCII);

    private final Link link;
    private final Listener listener;
    private final Requests requests;

    /** Channels that the server was told to UNLISTEN in place of LISTEN. */
    private final Set<String> disguised = new HashSet<>();

    private final Set<String> repaired = new HashSet<>();
    private final Set<String> reported = new LinkedHashSet<>();
    private int timeline;
    private boolean scheduled;
    private boolean due;
    private boolean failed;

    StockListens(Link link, Listener listener, Requests requests) {
        this.link = link;
        this.listener = listener;
        this.requests = requests;
        this.timeline = listener.timeline();
        listener.hearsDirectly(channel -> link.parameters.hearsStock() && !disguised.contains(channel));
    }

    void subscribed(Command.Subscribe subscribe, Plan.Form form) {
        if (form == Plan.Form.DISGUISED) {
            subscribe.changes().stream()
                    .filter(Command.Change::listen)
                    .forEach(change -> disguised.add(change.channel()));
        }
    }

    void ranSomethingElse() {
        if (link.parameters.hearsStock() && !scheduled) {
            scheduled = true;
            link.client()
                    .eventLoop()
                    .schedule(() -> link.run(() -> due = true), DELAY.toMillis(), TimeUnit.MILLISECONDS);
        }
    }

    /** Starts an errand if one is called for. The session must be idle. */
    void whileIdle() {
        if (disguised.size() > listener.channels().size()) {
            disguised.retainAll(listener.channels());
        }
        boolean onPrimary = link.parameters.hearsStock();
        // The server reports a promotion only in an answer, so an idle listener asks when the feed's timeline changes.
        boolean maybePromoted = timeline != listener.timeline() && !disguised.isEmpty();
        timeline = listener.timeline();
        if (!due && !maybePromoted && !(onPrimary && !disguised.isEmpty() && !failed)) {
            return;
        }
        due = false;
        scheduled = false;
        failed = false;
        reported.clear();
        repaired.clear();
        if (onPrimary) {
            disguised.retainAll(listener.channels());
            repaired.addAll(disguised);
            Charset charset = link.parameters.dialect().client().charset();
            repaired.forEach(channel -> requests.runOwn(
                    ("LISTEN \"" + channel.replace("\"", "\"\"") + '"').getBytes(charset), Origin.ERRAND));
        }
        requests.runOwn(ASK, Origin.ERRAND);
        requests.endErrand();
    }

    void row(Message dataRow) {
        Message.Reader fields = dataRow.read();
        fields.int16();
        fields.int32();
        reported.add(new String(HexFormat.of().parseHex(fields.rest(US_ASCII)), UTF_8));
    }

    /** A client's cancel request can hit an errand. */
    void errandFailed() {
        failed = true;
    }

    void errandEnded() {
        if (failed) {
            ranSomethingElse();
            return;
        }
        // The server answered before the errand's own LISTENs had committed.
        reported.addAll(repaired);
        disguised.removeAll(repaired);
        if (!repaired.isEmpty()) {
            warn("the server was promoted; stock NOTIFY is heard from now on, and any sent just before was not");
        }
        List<String> unseen = reported.stream()
                .filter(channel -> !listener.channels().contains(channel))
                .toList();
        List<String> givenUp = listener.channels().stream()
                .filter(channel -> !reported.contains(channel) && !disguised.contains(channel))
                .toList();
        listener.update(unseen, givenUp);
        if (!unseen.isEmpty()) {
            warn("LISTEN " + Printable.quote(unseen.get(0))
                    + " ran inside a function; walnotify.notify() is heard from now on, "
                    + "and any sent just before was not");
        }
    }

    private void warn(String text) {
        link.toClient(Backend.warning(text, link.parameters.dialect().client()));
    }
}
