package io.walnotify.gateway.session;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.walnotify.gateway.feed.Listener;
import io.walnotify.gateway.session.Request.Origin;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.Rewrite;
import io.walnotify.gateway.sql.Script;
import io.walnotify.gateway.wire.Cause;
import io.walnotify.gateway.wire.Framer;
import io.walnotify.gateway.wire.Frontend;
import io.walnotify.gateway.wire.Message;
import io.walnotify.gateway.wire.Refusal;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The client's direction of a {@link Proxy}: rewrites what needs it, and notes each request in the pipeline. */
final class Requests {
    /** The name of the gateway's own statement and portal. */
    private static final String OWN = "walnotify gateway";

    /** Enough for the names at the start of a Bind, of which the server keeps 63 bytes each. */
    static final int MAX_NAMES = 4096;

    private static final int SIGNIFICANT_BYTES = 63;

    private final Link link;
    private final Pipeline pipeline;
    private final Planner planner;
    private final Listener listener;
    private final int maxMessage;
    private boolean awaitingAnswers;
    private boolean preparesReads;

    Requests(Link link, Pipeline pipeline, Planner planner, Listener listener, int maxMessage) {
        this.link = link;
        this.pipeline = pipeline;
        this.planner = planner;
        this.listener = listener;
        this.maxMessage = maxMessage;
    }

    int wanted(char type, int length) {
        return switch (type) {
            case Frontend.QUERY, Frontend.PARSE -> wholeText(length, maxMessage);
            case Frontend.BIND, Frontend.EXECUTE, Frontend.CLOSE -> Math.min(length, MAX_NAMES);
            case Frontend.DESCRIBE,
                    Frontend.SYNC,
                    Frontend.FUNCTION_CALL,
                    Frontend.COPY_DONE,
                    Frontend.COPY_FAIL,
                    Frontend.TERMINATE -> 0;
            default -> Framer.OPAQUE;
        };
    }

    /** SQL text is read whole, or refused before any of it is buffered. */
    static int wholeText(int length, int maxMessage) {
        if (length > maxMessage) {
            throw new Refusal(
                    Cause.LIMIT_EXCEEDED,
                    "a query of " + length + " bytes is over the limit of " + maxMessage + " (--max-message)");
        }
        return length;
    }

    /** See {@link Phase#fromClient}. */
    boolean forward(Message message) {
        if (awaitingAnswers && pipeline.awaitsAnswers()) {
            return false;
        }
        awaitingAnswers = false;
        Request request = new Request(message.type(), Origin.CLIENT);
        Message.Reader fields = message.read();
        Message outgoing = switch (message.type()) {
            case Frontend.QUERY -> query(message, request);
            case Frontend.PARSE -> parse(message, request);
            case Frontend.BIND -> bind(message, request);
            case Frontend.EXECUTE -> execute(message, request);
            case Frontend.CLOSE -> {
                request.closesStatement = fields.int8() == Frontend.STATEMENT;
                request.statement = name(fields, message);
                request.portal = request.statement;
                yield message;
            }
            default -> message;
        };
        if (outgoing == null) {
            awaitingAnswers = true;
            link.toServer(Message.of(Frontend.FLUSH).build());
            return false;
        }
        send(outgoing, request);
        return true;
    }

    /** Runs a statement of the gateway's own. */
    void runOwn(byte[] sql, Origin origin) {
        for (Message message : Frontend.runAs(OWN, sql)) {
            Request request = new Request(message.type(), origin);
            request.statement = OWN;
            request.portal = OWN;
            send(message, request);
        }
    }

    void endErrand() {
        send(Message.of(Frontend.SYNC).build(), new Request(Frontend.SYNC, Origin.ERRAND));
    }

    /** Null, here and below, if earlier requests must be answered first. */
    private @Nullable Message query(Message message, Request request) {
        Script script = scriptOf(message, 0, message.read().skipString());
        if (script == null || (script.has(Command.ReadChannels.class) && pipeline.awaitsAnswers())) {
            return null;
        }
        Planner.Planned planned = planner.query(message, script, pipeline::resolve);
        request.plan = planned.plan();
        return planned.message();
    }

    private @Nullable Message parse(Message message, Request request) {
        Message.Reader fields = message.read();
        request.statement = name(fields, message);
        int start = fields.position();
        Script script = scriptOf(message, start, fields.skipString());
        if (script == null) {
            return null;
        }
        Planner.Planned planned = planner.parse(message, start, script);
        request.plan = planned.plan();
        preparesReads |= script.has(Command.ReadChannels.class);
        return planned.message();
    }

    /** Earlier requests may change how the text is read. Where that could matter, their answers are waited for. */
    private @Nullable Script scriptOf(Message message, int start, int end) {
        byte[] text = message.body();
        Script script = Script.parse(text, start, end, link.parameters.dialect());
        boolean inDoubt = pipeline.awaitsAnswers()
                && !Script.isPortable(text, start, end)
                && (!script.steps().isEmpty()
                        || Script.mentions("listen", text, start, end)
                        || (link.parameters.notifiesViaWal() && Script.mentions("notify", text, start, end)));
        return inDoubt ? null : script;
    }

    private @Nullable Message bind(Message message, Request request) {
        Message.Reader fields = message.read();
        request.portal = name(fields, message);
        request.statement = name(fields, message);
        if (preparesReads && pipeline.mayReadChannels(request.statement)) {
            if (pipeline.awaitsAnswers()) {
                return null;
            }
            String set = "SELECT pg_catalog.set_config('%s', %s, true) IS NULL"
                    .formatted(Planner.CHANNELS_SETTING, Planner.literal(listener.channels()));
            runOwn(set.getBytes(US_ASCII), Origin.AID);
        }
        return message;
    }

    private Message execute(Message message, Request request) {
        Message.Reader fields = message.read();
        request.portal = name(fields, message);
        if (listener.outage() != null
                && pipeline.portalAsSent(request.portal).step(0).command() instanceof Command.Subscribe subscribe
                && subscribe.listens()) {
            request.plan =
                    new Plan(Map.of(0, new Plan.Step(subscribe, Plan.Form.REFUSED)), Rewrite.Positions.UNCHANGED);
            return message.splice(0, message.read().skipString(), Planner.NO_SUCH_PORTAL.getBytes(US_ASCII));
        }
        return message;
    }

    private void send(Message message, Request request) {
        if (message.type() != Frontend.TERMINATE) {
            pipeline.sent(request);
        }
        link.toServer(message);
    }

    private static String name(Message.Reader fields, Message message) {
        String name = fields.raw();
        if (!fields.hasMore() && !message.isWhole()) {
            throw new Refusal(
                    Cause.LIMIT_EXCEEDED,
                    "the names of a statement and a portal may have " + MAX_NAMES + " bytes together");
        }
        return name.substring(0, Math.min(name.length(), SIGNIFICANT_BYTES));
    }
}
