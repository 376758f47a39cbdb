package io.walnotify.conninfo;

import static io.walnotify.conninfo.ConninfoException.malformed;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.net.URL;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The syntax of a connection string: libpq's URL, its {@code name=value} form or a bare database name, or pgjdbc's URL.
 * pgjdbc's own parser knows only the last, and logs a malformed URL with its password.
 */
final class ConnectionString {
    private static final Pattern URL =
            Pattern.compile("(?<jdbc>jdbc:)?postgres(?:ql)?://(?:(?<login>[^/?]*)@)?(?<hosts>[^/?]*)"
                    + "(?:/(?<database>[^?@]*))?(?:\\?(?<query>.*))?");
    /** To libpq, all before the first @ is the login unless a slash comes first. After a port, a ? more likely starts the parameters. */
    private static final Pattern PASSWORD_WITH_QUESTION_MARK =
            Pattern.compile("^(postgres(?:ql)?://[^/?@:\\[]*:)(?![^/?@]*?(?<=:)\\d*\\?\\w+=)([^/?@]*\\?[^/@]*)@");

    private static final Pattern HOST_AND_PORT = Pattern.compile("(\\[[^]]*]|[^:]*):(.*)");
    private static final Pattern PAIR = Pattern.compile(
            "(?s)\\G([^\\s=]+)\\s*=\\s*+(?:'((?:[^'\\\\]|\\\\.)*+)'|(?!')((?:[^\\s\\\\]|\\\\.)*+))\\s*");
    private static final Pattern STRAY_PASSWORD = Pattern.compile("(?i)[&;?,\\s](?:ssl)?password=");

    private final Map<String, String> properties = new HashMap<>();
    private boolean jdbc;
    private boolean afterSecret;

    private ConnectionString() {}

    /** The parameters that the text gives, by their {@linkplain Parameter#property property names}. */
    static Map<String, String> parse(String text) {
        ConnectionString parsed = new ConnectionString();
        Matcher url = URL.matcher(PASSWORD_WITH_QUESTION_MARK
                .matcher(text)
                .replaceFirst(login ->
                        Matcher.quoteReplacement(login.group(1) + login.group(2).replace("?", "%3F") + '@')));
        if (url.matches()) {
            parsed.readUrl(url);
        } else if (text.matches("\\w[\\w-]*")) {
            parsed.put("dbname", text);
        } else if (text.matches("(?s)\\w+\\s*=.*")) {
            parsed.readPairs(text);
        } else {
            throw malformed("it has none of the known forms");
        }
        return parsed.properties;
    }

    private void readUrl(Matcher url) {
        jdbc = url.group("jdbc") != null;
        if (url.group("login") != null) {
            String[] login = url.group("login").split(":", 2);
            put("user", decode(login[0], false));
            put("password", login.length == 2 ? decode(login[1], false) : "");
        }
        readHosts(url.group("hosts"));
        put("dbname", decode(requireNonNullElse(url.group("database"), ""), jdbc));
        String query = requireNonNullElse(url.group("query"), "");
        // A question mark in a password makes the rest of it look like the first parameter.
        afterSecret = query.split("&", 2)[0].contains("@");
        for (String pair : query.split("&", -1)) {
            int equals = pair.indexOf('=');
            if (pair.equals("ssl=true") || (jdbc && pair.equals("ssl"))) {
                put(jdbc ? "ssl" : "sslmode", jdbc ? "true" : "require");
            } else if (equals > 0) {
                put(decode(pair.substring(0, equals), jdbc), decode(pair.substring(equals + 1), jdbc));
            } else if (!pair.isEmpty()) {
                throw malformed("a parameter has no value");
            }
        }
    }

    /** The hosts and the ports become two lists, either of which a parameter may replace. */
    private void readHosts(String authority) {
        List<String> hosts = new ArrayList<>();
        List<String> ports = new ArrayList<>();
        for (String entry : authority.split(",", -1)) {
            Matcher both = HOST_AND_PORT.matcher(entry);
            boolean hasPort = both.matches() && !both.group(2).contains(":");
            hosts.add(decode(hasPort ? both.group(1) : entry, false));
            ports.add(hasPort ? both.group(2) : "");
        }
        put("host", String.join(",", hosts));
        put("port", String.join("", ports).isEmpty() ? "" : String.join(",", ports));
    }

    private void readPairs(String text) {
        Matcher pair = PAIR.matcher(text);
        int end = 0;
        for (; end < text.length() && pair.find(); end = pair.end()) {
            // A later pair replaces an earlier one, even with an empty value.
            Parameter.find(pair.group(1)).map(Parameter::property).ifPresent(properties::remove);
            put(pair.group(1), requireNonNullElse(pair.group(2), pair.group(3)).replaceAll("(?s)\\\\(.)", "$1"));
        }
        if (end < text.length()) {
            throw malformed(
                    "a word has no = after it, or a quote is not closed. Put a value that has spaces in single quotes");
        }
    }

    private void put(String name, String value) {
        Optional<Parameter> known = Parameter.find(name)
                .filter(parameter -> !jdbc || !parameter.property().startsWith("libpq."));
        if (known.isEmpty() && !jdbc) {
            throw new ConninfoException("The database URL has a parameter that libpq does not know"
                    + (afterSecret || !name.matches("[\\w.-]{1,63}")
                            ? ", which is not shown since it may be part of a password"
                            : ": " + name)
                    + ". Use the jdbc:postgresql:// form for pgjdbc's own.");
        }
        afterSecret = name.endsWith("password") || name.endsWith("_secret");
        // After a mistyped separator a password is part of another value, such as the database, which messages show.
        if (!afterSecret && STRAY_PASSWORD.matcher(value).find()) {
            throw malformed("the parameters are not joined by & in a URL that has a ?, or by spaces otherwise");
        }
        if (!value.isEmpty()) {
            properties.put(known.map(Parameter::property).orElse(name), value);
        }
    }

    /** A plus sign is a space to pgjdbc, and itself to libpq. */
    private static String decode(String text, boolean plusIsSpace) {
        if (Pattern.compile("%(?!\\p{XDigit}{2})").matcher(text).find()) {
            throw malformed("a % is not followed by two hex digits");
        }
        return URLDecoder.decode(plusIsSpace ? text : text.replace("+", "%2B"), UTF_8);
    }
}
