package io.walnotify.conninfo;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Looks a service up in the user's {@code .pg_service.conf}, and then in the system's file. */
final class ServiceFile {
    /** Debian's folder. Other builds of libpq have others, for which there is PGSYSCONFDIR. */
    private static final String SYSTEM_FOLDER = "/etc/postgresql-common";

    private ServiceFile() {}

    /** The service's parameters, by their property names. */
    static Map<String, String> lookUp(String service, Path userFile, Map<String, String> environment) {
        Path systemFile = Path.of(environment.getOrDefault("PGSYSCONFDIR", SYSTEM_FOLDER), "pg_service.conf");
        return Stream.of(userFile, systemFile)
                .filter(Files::exists)
                .flatMap(file -> read(file, service).stream())
                .findFirst()
                .orElseThrow(
                        () -> new ConninfoException("The service that the URL or PGSERVICE names is defined in neither "
                                + userFile + " nor " + systemFile + "."));
    }

    private static Optional<Map<String, String>> read(Path file, String service) {
        List<String> lines;
        try {
            lines = Files.readAllLines(file).stream().map(String::strip).toList();
        } catch (IOException e) {
            throw new ConninfoException("Cannot read the service file " + file + " as UTF-8 text: " + e + ".");
        }
        int header = IntStream.range(0, lines.size())
                .filter(i -> lines.get(i).startsWith("[" + service + "]"))
                .findFirst()
                .orElse(-1);
        if (header < 0) {
            return Optional.empty();
        }
        Map<String, String> properties = new HashMap<>();
        for (int i = header + 1; i < lines.size() && !lines.get(i).startsWith("["); i++) {
            if (lines.get(i).isEmpty() || lines.get(i).startsWith("#")) {
                continue;
            }
            String[] pair = lines.get(i).split("=", 2);
            Optional<Parameter> parameter = Parameter.find(pair[0])
                    .filter(found -> pair.length == 2 && !found.libpq().startsWith("service"));
            if (parameter.isEmpty()) {
                throw new ConninfoException("Line " + (i + 1) + " of " + file
                        + (pair[0].startsWith("ldap")
                                ? " is an LDAP lookup, which walnotify cannot do."
                                : " is not name=value with one of libpq's parameters."));
            }
            if (!pair[1].isEmpty()) {
                properties.putIfAbsent(parameter.get().property(), pair[1]);
            }
        }
        return Optional.of(properties);
    }
}
