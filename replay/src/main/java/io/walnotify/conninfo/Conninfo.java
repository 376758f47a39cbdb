package io.walnotify.conninfo;

import static io.walnotify.conninfo.ConninfoException.malformed;
import static java.util.Objects.requireNonNullElse;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a connection string comes to, once its service and the environment have filled in what it leaves out.
 *
 * @param properties by their pgjdbc names, or by libpq's where pgjdbc has none
 */
public record Conninfo(List<Server> servers, @Nullable String database, Map<String, String> properties) {
    /** A host's name, without the brackets of an IPv6 address, and its port. */
    public record Server(String host, int port) {}

    /** The property that holds the addresses to connect to, one for each server. An empty one means the host's own. */
    public static final String HOSTADDR = "hostaddr";

    /** The properties that hold {@code HOME} and {@code SSL_CERT_FILE}, if the environment has them. */
    public static final String HOME = "walnotify.home";

    public static final String SYSTEM_ROOTS = "walnotify.systemRoots";

    private static final String IPV6 = "[\\p{XDigit}.]*(?::[\\p{XDigit}.]*){2,7}(?:%[\\w.-]+)?";
    private static final Pattern HOST =
            Pattern.compile("(?:\\[(?<six>" + IPV6 + ")]|(?<name>[\\w.-]*))(?::(?<port>\\d{1,5}))?");

    /** Throws a {@link ConninfoException} if the text cannot be used. */
    public static Conninfo read(String text, Map<String, String> environment) {
        Map<String, String> properties = ConnectionString.parse(text.strip());
        Map<String, String> defaults = fromEnvironment(environment);
        applyRequireSsl(properties);
        String service = properties.getOrDefault("service", defaults.get("service"));
        if (service != null) {
            String file = properties.getOrDefault("servicefile", defaults.get("servicefile"));
            ServiceFile.lookUp(
                            service,
                            file == null ? home(defaults).resolve(".pg_service.conf") : Path.of(file),
                            environment)
                    .forEach(properties::putIfAbsent);
        }
        defaults.forEach(properties::putIfAbsent);
        applyRequireSsl(properties);
        for (Parameter parameter : Parameter.ALL) {
            Optional.ofNullable(properties.get(parameter.property())).ifPresent(parameter::check);
        }
        requireSupported(properties);
        translate(properties);
        List<Server> servers = servers(properties, defaults.getOrDefault("port", "5432"));
        String database = properties.get("dbname");
        properties.keySet().removeAll(Set.of("host", "port", "dbname", "service", "servicefile"));
        return new Conninfo(servers, database, properties);
    }

    /** The folder of {@code .pgpass} and {@code .postgresql}. libpq goes by {@code HOME}, and the JVM by the account. */
    public static Path home(Map<String, String> properties) {
        return Path.of(properties.getOrDefault(HOME, System.getProperty("user.home")));
    }

    /** The name that libpq has for a property, or the property's own. */
    public static String libpqName(String property) {
        return Parameter.ALL.stream()
                .filter(parameter -> parameter.property().equals(property))
                .map(Parameter::libpq)
                .findFirst()
                .orElse(property);
    }

    private static Map<String, String> fromEnvironment(Map<String, String> environment) {
        Map<String, String> properties = new HashMap<>();
        Parameter.ALL.forEach(
                parameter -> properties.put(parameter.property(), environment.getOrDefault(parameter.variable(), "")));
        properties.put(HOME, environment.getOrDefault("HOME", ""));
        properties.put(SYSTEM_ROOTS, environment.getOrDefault("SSL_CERT_FILE", ""));
        properties.values().removeIf(String::isEmpty);
        return properties;
    }

    private static void applyRequireSsl(Map<String, String> properties) {
        if (requireNonNullElse(properties.remove("requiressl"), "").startsWith("1")) {
            properties.putIfAbsent("sslmode", "require");
        }
    }

    private static void requireSupported(Map<String, String> properties) {
        if (!properties.getOrDefault("min_protocol_version", "3.0").equals("3.0")) {
            throw new ConninfoException(
                    "walnotify speaks protocol 3.0, and cannot honour min_protocol_version. Leave it out.");
        }
        for (String name : List.of("scram_client_key", "scram_server_key")) {
            if (properties.containsKey(name)) {
                throw new ConninfoException("walnotify cannot log in with " + name + ". Give a password.");
            }
        }
    }

    /** Turns libpq's values into pgjdbc's. */
    private static void translate(Map<String, String> properties) {
        properties.computeIfPresent("targetServerType", (name, value) -> switch (value) {
            case "read-write", "master" -> "primary";
            case "standby", "read-only" -> "secondary";
            case "prefer-standby" -> "preferSecondary";
            default -> value;
        });
        properties.computeIfPresent(
                "connectTimeout", (name, value) -> Integer.toString(Math.max(0, Integer.parseInt(value.strip()))));
        properties.computeIfAbsent("ApplicationName", unset -> properties.get("fallback_application_name"));
        if (Integer.parseInt(properties.getOrDefault("keepalives", "1").strip()) == 0) {
            properties.put("tcpKeepAlive", "false");
        }
    }

    private static List<Server> servers(Map<String, String> properties, String defaultPorts) {
        List<String> addresses = List.of(properties.getOrDefault(HOSTADDR, "").split(",", -1));
        List<String> hosts =
                properties.containsKey("host") ? List.of(properties.get("host").split(",", -1)) : addresses;
        String[] ports = properties.getOrDefault("port", defaultPorts).split(",", -1);
        if (properties.containsKey(HOSTADDR)
                && (addresses.size() != hosts.size()
                        || !addresses.stream()
                                .allMatch(address -> address.matches("|\\d{1,3}(\\.\\d{1,3}){3}|" + IPV6)))) {
            throw malformed("hostaddr is not one numeric address for each host");
        }
        List<Server> servers = new ArrayList<>();
        for (int i = 0; i < hosts.size(); i++) {
            String port = ports[Math.min(i, ports.length - 1)].strip();
            servers.add(
                    server(hosts.get(i), !port.isEmpty() ? port : defaultPorts.contains(",") ? "5432" : defaultPorts));
        }
        return servers;
    }

    private static Server server(String entry, String listedPort) {
        if (entry.startsWith("/") || entry.startsWith("@")) {
            throw new ConninfoException(
                    "The database host is a socket folder, and walnotify needs TCP. Name a host such as localhost, in the URL or in PGHOST.");
        }
        Matcher host = HOST.matcher(entry.matches(IPV6) ? '[' + entry + ']' : entry);
        if (!host.matches()) {
            throw malformed("a host or port is not valid");
        }
        String port = requireNonNullElse(host.group("port"), listedPort);
        if (!port.matches("[1-9]\\d{0,4}") || Integer.parseInt(port) > 65535) {
            throw malformed("a port is not between 1 and 65535");
        }
        String name = requireNonNullElse(host.group("six"), host.group("name"));
        return new Server(name.isEmpty() ? "localhost" : name, Integer.parseInt(port));
    }
}
