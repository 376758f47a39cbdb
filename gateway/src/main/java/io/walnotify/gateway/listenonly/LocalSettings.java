package io.walnotify.gateway.listenonly;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import io.walnotify.Printable;
import io.walnotify.gateway.net.SessionParameters;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.proxy.Transaction;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.ListenSettings;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A detached session's settings: what the server had reported, and what its {@link Transaction} has kept since. Only the encoding and
 * the reading of strings have an effect without a server, and those cannot be changed. It does no I/O.
 */
final class LocalSettings {
    private static final int MOST = 64;
    private static final String APPLICATION_NAME = "application_name";
    private static final Set<String> FIXED =
            Set.of("client_encoding", "standard_conforming_strings", "role", "session_authorization");

    private final SessionParameters parameters;
    private final Transaction transaction;
    private @Nullable String reportedName;

    LocalSettings(SessionParameters parameters, Transaction transaction) {
        this.parameters = parameters;
        this.transaction = transaction;
        reportedName = get(APPLICATION_NAME);
    }

    String show(String name) {
        String value = switch (name) {
            case ListenSettings.SINCE, ListenSettings.PAYLOAD, ListenSettings.MATCH, ListenSettings.SUBSCRIPTION ->
                transaction.settings().valueOf(name);
            case "transaction_read_only" ->
                "on".equals(get("in_hot_standby")) ? "on" : get("default_transaction_read_only");
            default -> get(name);
        };
        if (value == null) {
            throw StatementError.needsServer("It does not know the value of " + Printable.quote(name) + ".");
        }
        return value;
    }

    private @Nullable String get(String name) {
        String reported = parameters.reported(name);
        String set = transaction.otherSettings().get(name);
        return set != null || reported == null
                ? set
                : new String(
                        reported.getBytes(ISO_8859_1), parameters.encoding().charset());
    }

    void assign(Command.Assign assign) {
        String name = assign.name();
        String value = assign.value();
        if (name != null && value != null && FIXED.contains(name)) {
            if (!spelling(value).equals(spelling(requireNonNullElse(get(name), "none")))) {
                throw StatementError.needsServer("It cannot change " + name + ".");
            }
            return;
        }
        Map<String, String> kept = transaction.otherSettings();
        boolean full = kept.size() >= MOST && !assign.bearsOnListening() && !kept.containsKey(name);
        if (value != null && (value.length() > Transaction.LONGEST_SETTING || full)) {
            throw StatementError.needsServer(
                    "It keeps " + MOST + " settings of up to " + Transaction.LONGEST_SETTING + " characters.");
        }
        transaction.completed(assign);
    }

    private static String spelling(String value) {
        return value.toLowerCase(Locale.ROOT)
                .replaceAll("[-_]", "")
                .replace("unicode", "utf8")
                .replace("true", "on");
    }

    /** A ParameterStatus, if the application's name has changed since the client was last told. */
    Optional<Message> report() {
        String name = get(APPLICATION_NAME);
        if (name == null || name.equals(reportedName)) {
            return Optional.empty();
        }
        reportedName = name;
        return Optional.of(Message.of(Backend.PARAMETER_STATUS)
                .raw(APPLICATION_NAME)
                .string(name, parameters.encoding().charset())
                .build());
    }
}
