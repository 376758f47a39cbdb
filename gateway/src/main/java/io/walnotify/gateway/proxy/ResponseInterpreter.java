package io.walnotify.gateway.proxy;

import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Framer;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.MessageLimits;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.protocol.TransactionStatus;
import io.walnotify.gateway.proxy.Plan.Form;
import io.walnotify.gateway.proxy.Request.Origin;
import io.walnotify.gateway.sql.Call;
import io.walnotify.gateway.sql.Command;
import io.walnotify.schema.ServerModule;
import java.util.Set;

/** The server's direction of a {@link ProxySession}: learns from the answers what has committed, and undoes the rewriting. */
final class ResponseInterpreter {
    private static final String INVALID_CURSOR_NAME = "34000";
    private static final Set<String> SUBSCRIBE_TAGS = Set.of("LISTEN", "UNLISTEN", "DO");

    private final ConnectionPair connection;
    private final Pipeline pipeline;
    private final Listening listening;
    private final Transaction transaction;
    private final BackgroundQueries background;
    private final ServerChannels serverChannels;

    private final ReadyHold hold;

    ResponseInterpreter(
            ConnectionPair connection,
            Pipeline pipeline,
            Listening listening,
            BackgroundQueries background,
            ServerChannels serverChannels,
            ReadyHold hold) {
        this.hold = hold;

        this.connection = connection;
        this.pipeline = pipeline;
        this.listening = listening;
        this.transaction = listening.transaction();
        this.background = background;
        this.serverChannels = serverChannels;
    }

    int wanted(char type, int length) {
        return switch (type) {
            case Backend.READY_FOR_QUERY,
                    Backend.COMMAND_COMPLETE,
                    Backend.EMPTY_QUERY_RESPONSE,
                    Backend.PORTAL_SUSPENDED,
                    Backend.PARSE_COMPLETE,
                    Backend.BIND_COMPLETE,
                    Backend.CLOSE_COMPLETE,
                    Backend.NO_DATA,
                    Backend.ERROR_RESPONSE,
                    Backend.PARAMETER_STATUS -> MessageLimits.ofReport(length);
            case Backend.ROW_DESCRIPTION -> readsChannels() ? length : 0;
            case Backend.COPY_IN_RESPONSE, Backend.FUNCTION_CALL_RESPONSE -> 0;
            case Backend.NOTICE_RESPONSE -> origin() == Origin.CLIENT ? MessageLimits.ofReport(length) : length;
            case Backend.DATA_ROW -> origin() == Origin.CLIENT ? Framer.OPAQUE : length;
            case Backend.NOTIFICATION_RESPONSE ->
                serverChannels.deliversForItself() ? Framer.OPAQUE : MessageLimits.ofReport(length);
            default -> Framer.OPAQUE;
        };
    }

    void take(BackendMessage message) {
        Origin origin = origin();
        if (message instanceof BackendMessage.ReadyForQuery ready) {
            ready(ready);
        } else if (message instanceof BackendMessage.ParameterStatus status) {
            hold.report(status);
        } else if (message instanceof BackendMessage.NotificationResponse notification) {
            if (serverChannels.isForClient(
                    notification.channel(connection.parameters().encoding()))) {
                connection.toClient(notification.frame());
            }
        } else if (message instanceof BackendMessage.NoticeResponse && warnsOfNativeListen(message.frame())) {
            // The module cannot know that this client hears the WAL through the gateway.
            return;
        } else if (message instanceof BackendMessage.ErrorResponse error) {
            Message outgoing = failed(error);
            if (origin != Origin.BACKGROUND || error.fatal()) {
                connection.toClient(outgoing);
            }
        } else {
            Message outgoing = interpret(message, origin);
            if (origin == Origin.CLIENT) {
                connection.toClient(outgoing);
            }
        }
        if (background.awaits(Origin.INLINE) && !pipeline.awaitsEffects()) {
            background.ended();
        }
    }

    private boolean readsChannels() {
        return Command.Calling.readsChannels(pipeline.currentStep().command());
    }

    private boolean warnsOfNativeListen(Message notice) {
        return listening.hub().hear().wal()
                && notice.isWhole()
                && Backend.field(notice, 'C').equals(ServerModule.NATIVE_LISTEN);
    }

    /** Returns what the client is sent, if the request was its own. */
    private Message interpret(BackendMessage message, Origin origin) {
        if (message instanceof BackendMessage.Completion completion) {
            boolean renamed = message.frame().type() == Backend.ROW_DESCRIPTION && readsChannels();
            if (message.frame().type() == Backend.PORTAL_SUSPENDED) {
                hold.completed("SELECT");
            }
            pipeline.answered(completion.request());
            return renamed
                    ? Backend.withColumnsRenamed(message.frame(), Planner.IN_PLACE_OF_CHANNELS, Call.CHANNELS)
                    : message.frame();
        } else if (message instanceof BackendMessage.CommandComplete complete) {
            return completed(complete, origin);
        } else if (message instanceof BackendMessage.CopyInResponse) {
            pipeline.copyStarted();
        } else if (message instanceof BackendMessage.NoticeResponse) {
            return withOriginalPosition(message.frame(), pipeline.currentPlan());
        } else if (message instanceof BackendMessage.DataRow row && background.awaits(origin)) {
            background.row(row);
        }
        return message.frame();
    }

    /** Takes a command tag, and returns the one that the client is to be sent. */
    Message completed(BackendMessage.CommandComplete complete, Origin origin) {
        String tag = complete.tag();
        Request request = pipeline.current();
        Plan.Step step = pipeline.currentStep();
        pipeline.commandCompleted(tag);
        if (request == null || origin != Origin.CLIENT) {
            return complete.frame();
        }
        listening.answering(request.sentAt);
        if (step.command() instanceof Command.Subscribe subscribe && SUBSCRIBE_TAGS.contains(tag)) {
            transaction.completed(subscribe);
            serverChannels.subscribed(step.form());
            if (subscribe.listens()) {
                listening.warnOfStockOnce(step.form() != Form.AS_UNLISTEN);
            }
            return Backend.commandComplete(subscribe.tag());
        }
        hold.completed(tag);
        if (step.command() instanceof Command.Assign assign) {
            transaction.completed(assign);
            if (!assign.isComputed()) {
                return Backend.commandComplete(assign.tag());
            }
        }
        if (step.command() instanceof Command.Notify notify) {
            return Backend.commandComplete(notify.tag());
        }
        if (step.command() instanceof Command.ShowReadOnly || step.command() instanceof Command.ShowSetting) {
            return Backend.commandComplete("SHOW");
        }
        switch (tag) {
            case "UNLISTEN" ->
                throw new Refusal(
                        Cause.PROTOCOL_VIOLATION,
                        "cannot tell which channel an UNLISTEN names. Is client_encoding one that is supported?");
            case "DISCARD ALL" -> {
                transaction.completed(Command.Subscribe.DISCARD_ALL);
                transaction.completed(Command.Assign.RESET_ALL);
                transaction.end();
            }
            case "COMMIT", "PREPARE TRANSACTION" -> transaction.end();
            // Also the answer to a COMMIT after an error.
            case "ROLLBACK" ->
                transaction.completed(step.command() instanceof Command.RollbackTo to ? to : new Command.Rollback());
            case "SAVEPOINT", "RELEASE" -> transaction.completed(step.command());
            default -> serverChannels.scheduleCheck();
        }
        return complete.frame();
    }

    private Message failed(BackendMessage.ErrorResponse error) {
        Plan plan = pipeline.currentPlan();
        boolean refused = pipeline.currentStep().form() == Form.REFUSED;
        // The server also skips statements that have been sent behind a client's message which fails.
        if (background.awaits(origin()) || background.awaits(Origin.INLINE)) {
            background.failed();
        }
        if (!error.fatal()) {
            pipeline.failed();
        }
        transaction.failed();
        return refused && error.sqlState().equals(INVALID_CURSOR_NAME)
                ? listening.gate().refusal()
                : withOriginalPosition(error.frame(), plan);
    }

    private static Message withOriginalPosition(Message report, Plan plan) {
        String position = report.isWhole() ? Backend.field(report, 'P') : "";
        return position.isEmpty()
                ? report
                : Backend.withField(
                        report, 'P', Integer.toString(plan.positions().original(Integer.parseInt(position))));
    }

    /** A LISTEN is in force before the client sees this. */
    private void ready(BackendMessage.ReadyForQuery ready) {
        Request ended = pipeline.ready(ready.status());
        if (ended != null) {
            listening.answering(ended.sentAt);
        }
        if (ready.status() == TransactionStatus.IDLE) {
            listening.transactionEnded();
        } else if (pipeline.current() == null) {
            listening.subscription().awaitingClient();
        }
        if (ended == null || ended.origin != Origin.BACKGROUND) {
            hold.take(ready, ended);
        } else {
            background.ended();
        }
    }

    private Origin origin() {
        Request request = pipeline.current();
        return request == null ? Origin.CLIENT : request.origin;
    }
}
