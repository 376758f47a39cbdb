package io.walnotify.tools.worker;

import static java.util.Objects.requireNonNullElse;

import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import java.nio.file.NoSuchFileException;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.SslAuthenticationException;
import org.apache.kafka.common.errors.TimeoutException;

/** Finds the cause under the layers that Kafka's clients and the engine wrap it in, and adds the remedy. */
public final class KafkaErrors {
    private KafkaErrors() {}

    static WalNotifyException explain(String attempt, Throwable error) {
        WalNotifyException ours = ExceptionUtils.throwableOfType(error, WalNotifyException.class);
        return ours != null
                ? ours
                : new WalNotifyException(
                        Kind.OTHER, "Cannot " + attempt + ": " + rootCause(error) + remedy(error), error);
    }

    /** The innermost cause's message, as a sentence that is safe to print. */
    public static String rootCause(Throwable error) {
        Throwable root = requireNonNullElse(ExceptionUtils.getRootCause(error), error);
        String text = requireNonNullElse(root.getMessage(), root.toString()).strip();
        if (root instanceof TimeoutException) {
            return "no broker answers.";
        } else if (root instanceof ClassNotFoundException || root instanceof NoSuchFileException) {
            return Printable.quote(text) + " was not found.";
        } else if (ExceptionUtils.getStackTrace(root).contains("JaasConfig")) {
            // The parser quotes the word at which it stopped, which may be part of the password.
            return "sasl.jaas.config is malformed. It must be a class, the word required, options as name=\"value\", and a semicolon.";
        }
        return Printable.escape(text) + (text.endsWith(".") ? "" : ".");
    }

    private static String remedy(Throwable error) {
        if (has(error, SslAuthenticationException.class)) {
            return " Check the ssl.* settings.";
        } else if (has(error, AuthenticationException.class)) {
            return " Check security.protocol, sasl.mechanism and sasl.jaas.config.";
        } else if (has(error, AuthorizationException.class)) {
            return " Grant the Kafka user Create, Describe and Write on the topics.";
        } else if (has(error, RecordTooLargeException.class)) {
            return " Lower record.max.bytes, or raise the limit in Kafka.";
        } else if (has(error, TimeoutException.class)) {
            return " Check that Kafka is running, and check bootstrap.servers and security.protocol.";
        }
        return "";
    }

    private static boolean has(Throwable error, Class<? extends Throwable> type) {
        return ExceptionUtils.indexOfType(error, type) >= 0;
    }
}
