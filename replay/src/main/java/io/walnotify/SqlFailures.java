package io.walnotify;

import static java.util.Objects.requireNonNullElse;

import io.walnotify.WalNotifyException.Kind;
import io.walnotify.transport.DriverConnector;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.UnknownHostException;
import java.sql.SQLException;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Sorts errors from the server and the driver by what is at fault, and adds the remedy. */
final class SqlFailures {
    private SqlFailures() {}

    static WalNotifyException explain(String attempt, String user, SQLException error) {
        String text = text(error);
        Kind kind = kind(error, text);
        String remedy = switch (kind) {
            case UNAVAILABLE ->
                state(error).startsWith("08") ? " Check the host and port, and that the server is running." : "";
            case URL -> " Check the database name and the TLS parameters in the URL.";
            case PASSWORD -> " Check the password of role " + Printable.quote(user) + ".";
            case LOGIN -> " Check that role " + Printable.quote(user) + " may log in, and that pg_hba.conf admits it.";
            case PRIVILEGE -> " Use a role with that privilege, or grant it to " + Printable.quote(user) + ".";
            default -> "";
        };
        return new WalNotifyException(kind, attempt + ": " + text + (text.endsWith(".") ? "" : ".") + remedy, error);
    }

    private static Kind kind(SQLException error, String text) {
        String state = state(error);
        return switch (state) {
            case "28P01" -> Kind.PASSWORD;
            case "28000" -> Kind.LOGIN;
            case "42501" -> Kind.PRIVILEGE;
            case "3D000" -> Kind.URL;
            case "53400" -> Kind.SERVER;
            // The driver's own refusal: it has no password to give, or cannot have the TLS that was asked for.
            case "08004" ->
                text.contains("no password") || text.contains("password is an empty") ? Kind.PASSWORD : Kind.URL;
            // A slot in use, a lock, a conflict with recovery, and WAL that went away: the next attempt finds out more.
            case "55006", "55P03", "25P04", "40001", "58P01" -> Kind.UNAVAILABLE;
            default -> {
                if (DriverConnector.isTlsFault(error)
                        || error.getCause() instanceof FileNotFoundException
                        || text.contains("could not be verified by hostnameverifier")) {
                    yield Kind.URL;
                }
                yield state.matches("(08|53|57).*") ? Kind.UNAVAILABLE : Kind.OTHER;
            }
        };
    }

    private static String state(SQLException error) {
        return requireNonNullElse(error.getSQLState(), "");
    }

    private static String text(SQLException error) {
        ServerErrorMessage server = error instanceof PSQLException e ? e.getServerErrorMessage() : null;
        if (server != null) {
            return Stream.of(server.getMessage(), server.getDetail(), server.getHint())
                    .filter(Objects::nonNull)
                    .map(part -> Printable.escape(part.replace('\n', ' ').replaceFirst("\\.$", "")))
                    .collect(Collectors.joining(". "));
        }
        Throwable cause = error.getCause();
        if (cause instanceof UnknownHostException) {
            return "the host name is not known";
        }
        boolean network = cause instanceof IOException && cause.getMessage() != null;
        return Printable.escape(String.valueOf(cause != null && network ? cause.getMessage() : error.getMessage()));
    }
}
