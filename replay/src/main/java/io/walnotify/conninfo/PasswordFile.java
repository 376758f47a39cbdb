package io.walnotify.conninfo;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Reads a {@code .pgpass} file. pgjdbc reads one too, but cannot be told which for each connection. */
public final class PasswordFile {
    private static final String FIELD = "((?:[^:\\\\]|\\\\.)*+)";
    private static final Pattern LINE = Pattern.compile("(?!#)" + String.join(":", Collections.nCopies(5, FIELD)));

    private PasswordFile() {}

    /** The password of the first line that matches. As in libpq, a file that cannot be read has none. */
    public static Optional<String> lookUp(Path file, String host, int port, String database, String user) {
        List<String> wanted = List.of(host, Integer.toString(port), database, user);
        try {
            return new String(Files.readAllBytes(file), UTF_8)
                    .lines()
                    .map(LINE::matcher)
                    .filter(Matcher::lookingAt)
                    .filter(line -> IntStream.range(0, wanted.size())
                            .allMatch(i -> line.group(i + 1).equals("*")
                                    || unescape(line.group(i + 1)).equals(wanted.get(i))))
                    .map(line -> unescape(line.group(5)))
                    .findFirst();
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    private static String unescape(String field) {
        return field.replaceAll("\\\\(.)", "$1");
    }
}
