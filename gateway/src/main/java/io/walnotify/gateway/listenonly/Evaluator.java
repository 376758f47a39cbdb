package io.walnotify.gateway.listenonly;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.walnotify.Printable;
import io.walnotify.gateway.forward.Outgoing;
import io.walnotify.gateway.net.SessionParameters;
import io.walnotify.gateway.protocol.BindValues;
import io.walnotify.gateway.proxy.NotifyRoute;
import io.walnotify.gateway.proxy.ProxyOptions;
import io.walnotify.gateway.proxy.Transaction;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.Expression;
import io.walnotify.reader.NotifyData;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Works out what a detached session selects, and adds what it notifies to its transaction. It does no I/O. */
record Evaluator(SessionParameters parameters, LocalSettings settings, Transaction transaction, ProxyOptions options) {
    private static final String INVALID_PARAMETER_VALUE = "22023";
    private static final int LONGEST_CHANNEL = 63;
    private static final int LONGEST_STOCK_PAYLOAD = 7999;

    /** A Boolean, an Integer, an Instant, a String or null. The value of void is the empty string. */
    @Nullable
    Object evaluate(Expression expression, BindValues bound) {
        if (expression instanceof Expression.Constant constant) {
            return constant.value();
        }
        if (expression instanceof Expression.Invocation call) {
            return invoke(
                    call.function(),
                    call.arguments().stream()
                            .map(argument -> (String) requireNonNullElse(evaluate(argument, bound), ""))
                            .toList());
        }
        int number = expression.parameters();
        if (number > bound.parameters().size()) {
            throw new StatementError("42P02", "there is no parameter $" + number);
        }
        return bound.parameters().get(number - 1).map(this::decode).orElse(null);
    }

    private String decode(byte[] bytes) {
        String text = parameters.encoding().decode(bytes, 0, bytes.length);
        if (text == null || text.indexOf('\0') >= 0) {
            throw new StatementError(
                    "22021",
                    "invalid byte sequence for encoding "
                            + Printable.quote(parameters.encoding().name()));
        }
        return text;
    }

    private Object invoke(Expression.Function function, List<String> arguments) {
        return switch (function) {
            case PG_BACKEND_PID -> parameters.backendPid();
            case PG_IS_IN_RECOVERY -> parameters.onStandby();
            case PG_ADVISORY_UNLOCK_ALL -> "";
            case NOW -> options.clock().instant();
            case CURRENT_SETTING -> settings.show(arguments.get(0).toLowerCase(Locale.ROOT));
            case PG_NOTIFY ->
                notify(
                        options.route().onPrimary() instanceof NotifyRoute.WalWithCalls
                                ? Outgoing.Kind.WAL
                                : Outgoing.Kind.STOCK,
                        arguments.get(0),
                        arguments.get(1));
            case WALNOTIFY_NOTIFY -> notify(Outgoing.Kind.WAL, arguments.get(0), arguments.get(1));
        };
    }

    void notifyStatement(Command.Notify statement) {
        notify(
                options.route().onPrimary() instanceof NotifyRoute.Server ? Outgoing.Kind.STOCK : Outgoing.Kind.WAL,
                statement.channel(),
                statement.payload());
    }

    /** Returns void's value. */
    private String notify(Outgoing.Kind kind, String channel, String payload) {
        if (!(options.route() instanceof NotifyRoute.Primary)) {
            throw StatementError.needsServer("It sends notifications only with --forward-notify.");
        }
        Charset server = parameters.dialect().server().charset();
        if (channel.isEmpty()) {
            throw new StatementError(INVALID_PARAMETER_VALUE, "channel name cannot be empty");
        }
        if (channel.getBytes(server).length > LONGEST_CHANNEL) {
            throw new StatementError(INVALID_PARAMETER_VALUE, "channel name too long");
        }
        if (kind == Outgoing.Kind.STOCK
                ? payload.getBytes(server).length > LONGEST_STOCK_PAYLOAD
                : payload.getBytes(UTF_8).length > NotifyData.MAX_CONTENT) {
            throw new StatementError(INVALID_PARAMETER_VALUE, "payload string too long");
        }
        transaction.add(new Outgoing(
                kind, new NotifyData(parameters.backendPid(), channel, payload, null, Map.of(), true, false)));
        return "";
    }
}
