package io.walnotify.gateway.listenonly;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import io.walnotify.Printable;
import io.walnotify.gateway.net.SessionParameters;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.sql.LocalStatement;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A detached session's settings: what the server had reported, and what the client has set since. Only the encoding and
 * the reading of strings have an effect without a server, and those cannot be changed. It does no I/O.
 */
final class LocalSettings {
    private static final int MOST = 64;
    private static final int LONGEST = 1024;
    private static final String APPLICATION_NAME = "application_name";
    private static final Set<String> FIXED =
            Set.of("client_encoding", "standard_conforming_strings", "role", "session_authorization");

    private final SessionParameters parameters;

    /** The maps are never changed, so that most sessions share the empty one. */
    private Map<String, String> committed = Map.of();

    private Map<String, String> onCommit = Map.of();
    private Map<String, String> current = Map.of();
    private @Nullable String reportedName;

    LocalSettings(SessionParameters parameters) {
        this.parameters = parameters;
        reportedName = get(APPLICATION_NAME);
    }

    long footprint() {
        return 2L * LONGEST * (committed.size() + onCommit.size() + current.size());
    }

    String show(String name) {
        String value = name.equals("transaction_read_only")
                ? "on".equals(get("in_hot_standby")) ? "on" : get("default_transaction_read_only")
                : get(name);
        if (value == null) {
            throw StatementError.needsServer("It does not know the value of " + Printable.quote(name) + ".");
        }
        return value;
    }

    private @Nullable String get(String name) {
        String reported = parameters.reported(name);
        return current.containsKey(name) || reported == null
                ? current.get(name)
                : new String(
                        reported.getBytes(ISO_8859_1), parameters.encoding().charset());
    }

    void assign(LocalStatement.Assign assign) {
        String name = assign.name();
        String value = assign.value();
        if (name != null && value != null && FIXED.contains(name)) {
            if (!spelling(value).equals(spelling(requireNonNullElse(get(name), "none")))) {
                throw StatementError.needsServer("It cannot change " + name + ".");
            }
            return;
        }
        if (name != null
                && value != null
                && (value.length() > LONGEST || (current.size() >= MOST && !current.containsKey(name)))) {
            throw StatementError.needsServer("It keeps " + MOST + " settings of up to " + LONGEST + " characters.");
        }
        current = with(current, name, value);
        onCommit = assign.local() ? onCommit : with(onCommit, name, value);
    }

    private static String spelling(String value) {
        return value.toLowerCase(Locale.ROOT)
                .replaceAll("[-_]", "")
                .replace("unicode", "utf8")
                .replace("true", "on");
    }

    private static Map<String, String> with(
            Map<String, String> settings, @Nullable String name, @Nullable String value) {
        Map<String, String> changed = new HashMap<>(name == null ? Map.of() : settings);
        if (name != null) {
            changed.compute(name, (same, old) -> value);
        }
        return Map.copyOf(changed);
    }

    void transactionEnded(boolean commits) {
        committed = commits ? onCommit : committed;
        onCommit = committed;
        current = committed;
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
