package io.walnotify;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.walnotify.DatabaseUrl.Host;
import io.walnotify.WalNotifyException.Kind;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Reads both forms of database URL. pgjdbc's own parser knows only one, and logs a malformed URL with its password.
 * No error from here repeats a value, since a stray character can put a password in any part.
 */
final class UrlParser {
    private static final Pattern URL =
            Pattern.compile("(?<jdbc>jdbc:)?postgres(?:ql)?://(?:(?<login>[^/?]*)@)?(?<hosts>[^/?]*)"
                    + "(?:/(?<database>[^?@]*))?(?:\\?(?<query>.*))?");
    private static final Pattern HOST =
            Pattern.compile("(?:\\[(?<six>[\\p{XDigit}:.]+)]|(?<name>[\\w.-]*))(?::(?<port>\\d{1,5}))?");
    private static final Pattern STRAY_PASSWORD = Pattern.compile("(?i)[&;?,\\s](?:ssl)?password=");

    /** A libpq parameter, its environment variable, and pgjdbc's name for it. */
    private record Parameter(String libpq, String variable, String property) {}

    private static final List<Parameter> PARAMETERS = List.of(
            new Parameter("host", "PGHOST", "host"),
            new Parameter("port", "PGPORT", "port"),
            new Parameter("dbname", "PGDATABASE", "dbname"),
            new Parameter("user", "PGUSER", "user"),
            new Parameter("password", "PGPASSWORD", "password"),
            new Parameter("options", "PGOPTIONS", "options"),
            new Parameter("application_name", "PGAPPNAME", "ApplicationName"),
            new Parameter("connect_timeout", "PGCONNECT_TIMEOUT", "connectTimeout"),
            new Parameter("target_session_attrs", "PGTARGETSESSIONATTRS", "targetServerType"),
            new Parameter("channel_binding", "PGCHANNELBINDING", "channelBinding"),
            new Parameter("gssencmode", "PGGSSENCMODE", "gssEncMode"),
            new Parameter("sslmode", "PGSSLMODE", "sslmode"),
            new Parameter("sslnegotiation", "PGSSLNEGOTIATION", "sslNegotiation"),
            new Parameter("sslrootcert", "PGSSLROOTCERT", "sslrootcert"),
            new Parameter("sslcert", "PGSSLCERT", "sslcert"),
            new Parameter("sslkey", "PGSSLKEY", "sslkey"),
            new Parameter("sslpassword", "PGSSLPASSWORD", "sslpassword"));

    private UrlParser() {}

    static DatabaseUrl parse(String text, Map<String, String> environment) {
        Matcher url = URL.matcher(text.strip());
        if (!url.matches()) {
            throw malformed("it has neither form");
        }
        boolean jdbc = url.group("jdbc") != null;
        Map<String, String> properties = new HashMap<>();
        for (Parameter parameter : PARAMETERS) {
            putIfGiven(properties, parameter.property(), environment.get(parameter.variable()));
        }
        if (url.group("login") != null) {
            String[] login = url.group("login").split(":", 2);
            putIfGiven(properties, "user", decode(login[0], false));
            putIfGiven(properties, "password", login.length == 2 ? decode(login[1], false) : null);
        }
        if (url.group("hosts").matches(":\\d+")) {
            properties.put("port", url.group("hosts").substring(1));
        } else {
            putIfGiven(properties, "host", url.group("hosts"));
        }
        putIfGiven(properties, "dbname", decode(requireNonNullElse(url.group("database"), ""), jdbc));
        for (String pair : requireNonNullElse(url.group("query"), "").split("&", -1)) {
            int equals = pair.indexOf('=');
            if (equals > 0) {
                String name = propertyName(pair.substring(0, equals), jdbc);
                putIfGiven(properties, name, decode(pair.substring(equals + 1), jdbc));
            } else if (jdbc && pair.equals("ssl")) {
                properties.put("ssl", "true");
            } else if (!pair.isEmpty()) {
                throw malformed("a parameter has no value");
            }
        }
        properties.forEach(UrlParser::requireNoStrayPassword);
        properties.computeIfPresent("targetServerType", (name, value) -> serverType(value));
        List<Host> hosts = hosts(
                requireNonNullElse(properties.remove("host"), ""),
                requireNonNullElse(properties.remove("port"), "5432"));
        return new DatabaseUrl(hosts, properties.remove("dbname"), properties);
    }

    private static List<Host> hosts(String names, String defaultPorts) {
        String[] entries = names.split(",", -1);
        String[] ports = defaultPorts.split(",", -1);
        List<Host> hosts = new ArrayList<>();
        for (int i = 0; i < entries.length; i++) {
            String entry = decode(entries[i], false);
            if (entry.startsWith("/")) {
                throw new WalNotifyException(
                        Kind.URL,
                        "The database host is a socket folder, and walnotify needs TCP. Name a host such as localhost.");
            }
            Matcher host =
                    HOST.matcher(entry.matches("[\\p{XDigit}.]*(:[\\p{XDigit}.]*){2,7}") ? '[' + entry + ']' : entry);
            if (!host.matches()) {
                throw malformed("a host or port is not valid");
            }
            String port = requireNonNullElse(host.group("port"), ports[Math.min(i, ports.length - 1)]);
            if (!port.matches("[1-9]\\d{0,4}") || Integer.parseInt(port) > 65535) {
                throw malformed("a port is not between 1 and 65535");
            }
            String name = requireNonNullElse(host.group("six"), host.group("name"));
            hosts.add(new Host(name.isEmpty() ? "localhost" : name, Integer.parseInt(port)));
        }
        return hosts;
    }

    private static String propertyName(String name, boolean jdbc) {
        for (Parameter parameter : PARAMETERS) {
            if (parameter.libpq().equals(name)) {
                return parameter.property();
            }
        }
        if (jdbc) {
            return name;
        }
        throw new WalNotifyException(
                Kind.URL,
                "The database URL has a parameter that walnotify does not know. Use one of "
                        + PARAMETERS.stream().map(Parameter::libpq).collect(Collectors.joining(", "))
                        + ", or the jdbc:postgresql:// form for pgjdbc's own.");
    }

    /** After a mistyped separator a password is part of another value, such as the database, which messages show. */
    private static void requireNoStrayPassword(String name, String value) {
        if (!name.endsWith("password") && STRAY_PASSWORD.matcher(value).find()) {
            throw malformed("the parameters do not start with ? or are not joined by &");
        }
    }

    private static String serverType(String value) {
        return switch (value) {
            case "any" -> "any";
            case "primary", "read-write", "master" -> "primary";
            case "standby", "read-only", "secondary" -> "secondary";
            case "prefer-standby", "preferSecondary" -> "preferSecondary";
            case "preferPrimary" -> "preferPrimary";
            default -> throw malformed("target_session_attrs is not any, primary, standby or prefer-standby");
        };
    }

    /** A plus sign is a space to pgjdbc, and itself to libpq. */
    private static String decode(String text, boolean plusIsSpace) {
        if (Pattern.compile("%(?!\\p{XDigit}{2})").matcher(text).find()) {
            throw malformed("a % is not followed by two hex digits");
        }
        return URLDecoder.decode(plusIsSpace ? text : text.replace("+", "%2B"), UTF_8);
    }

    private static void putIfGiven(Map<String, String> properties, String name, @Nullable String value) {
        if (value != null && !value.isEmpty()) {
            properties.put(name, value);
        }
    }

    private static WalNotifyException malformed(String cause) {
        return new WalNotifyException(
                Kind.URL,
                "The database URL is malformed: " + cause + ". Write postgresql://user:password@host:5432/database or "
                        + "jdbc:postgresql://host:5432/database, and percent-encode any / ? @ or % in a password.");
    }
}
