package io.walnotify.cli;

import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.DatabaseUrl;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine;
import picocli.CommandLine.Model.OptionSpec;

class ConfigOptionTest {
    private static final String SECRET = "s3cret";

    private final Path folder;
    private final Path file;

    ConfigOptionTest(@TempDir Path folder) {
        this.folder = folder;
        file = folder.resolve("my gateway.conf");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "port=6432\nmax-lag=1MB\nlisten-only=true\n",
                "\ufeff# Ours\r\n\r\n  port = 6432 \r\nmax-lag:\t1MB\u00a0\r\nlisten-only = Yes",
                "--port=6432\n--max-lag=1MB\n--listen-only=1",
                "PORT=6432\nmax_lag=1MB\nlisten.only=on",
                "{\"port\": 6432, \"max-lag\": \"1MB\", \"listen-only\": true,}"
            })
    void readsAFileAsPeopleWriteIt(String text) throws IOException {
        Map<String, List<String>> expected =
                Map.of("--port", List.of("6432"), "--max-lag", List.of("1MB"), "--listen-only", List.of("true"));

        assertThat(parse(text)).isEqualTo(expected);
        Files.writeString(file, text.replace("\ufeff", ""), UTF_16);
        assertThat(values(command(), "--config=" + file)).isEqualTo(expected);
    }

    @Test
    void theCommandLineReplacesTheFilesValues() throws IOException {
        Files.writeString(
                file, "port=nonsense\nallow=10.0.0.0/8, ::1\nlisten-only=true\nallow-trust=off\nmax-logins=3");
        CommandLine line = command();

        assertThat(values(line, "--port", "7", "--config", file.toString(), "--allow=::2", "--listen-only=false"))
                .containsEntry("--allow", List.of("::2"));
        GatewayCommand gateway = line.getCommand();
        assertThat(gateway.port).isEqualTo(7);
        assertThat(gateway.maxLogins).isEqualTo(3);
        assertThat(gateway.listenOnly).isFalse();
        assertThat(gateway.access.allowTrust).isFalse();
    }

    @Test
    void anOptionThatIsAddedToTheCommandIsAKey() throws IOException {
        CommandLine line = command();
        line.getCommandSpec()
                .addOption(OptionSpec.builder("--brand-new").type(String.class).build());
        Files.writeString(file, "port=1\nbrand-new=yes");

        assertThat(values(line, "--config=" + file)).containsEntry("--brand-new", List.of("yes"));
    }

    @Test
    void aPasswordIsTakenAsItIsWritten() throws IOException {
        String url = "postgresql://u:a$$b=c!%40@h/d?sslmode=require";

        assertThat(parse("port=1\ndb=" + url)).containsEntry("--db", List.of(url));
    }

    @Test
    void aRelativePathStartsAtTheFilesFolder() throws IOException {
        assertThat(parse("port=1\ntls-cert=tls/a.crt\ntls-key=/keys/a.key"))
                .containsEntry("--tls-cert", List.of(folder + "/tls/a.crt"))
                .containsEntry("--tls-key", List.of("/keys/a.key"));
    }

    @Test
    void theSampleIsValidWithEveryLineInUse() throws IOException {
        String sample = Files.readString(Path.of("../config/gateway.properties"));

        assertThat(parse(sample)).containsKeys("--db", "--port").doesNotContainKey("--allow");
        assertThat(parse(sample.replaceAll("(?m)^#(?=\\w)", ""))).containsKeys("--allow", "--tls-key");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            password=s3cret                              | "password" is not a key
            postgresql://u:s3cret@h/d                    | "postgresql" is not a key
            dbb=postgresql://u:s3cret@h/d                | "dbb" is not a key
            db=postgres:/u:s3cret@h                      | "db" has a value that is not valid: The
            db="postgresql://u:s3cret@h/d"               | Line 2: The quotes
            db=postgresql://u:s3cret@h/d # ours          | Line 2: A comment
            db=postgresql://u:${env:s3cret}@h/d          | "db" names a variable
            max-lag=postgresql://u:s3cret@h/d            | "max-lag" has a value that is not valid.
            allow=::1,host=h password=s3cret             | "allow" has a value that is not valid.
            allow=::1,example                            | "allow" has a value that is not valid: "example" is not an address
            max-lag=lots                                 | "max-lag" has a value that is not valid: "lots" is not a size
            max-lag=                                     | "max-lag" has no value
            listen-only=s3cret                           | "listen-only" must be true or false
            listen-only                                  | Line 2: This is not of the form key=value
            port=2                                       | Line 2: port is set a second time
            PORT=2                                       | "port" is also set under another spelling
            config=other                                 | "config" can be given only on the command line
            help=true                                    | "help" can be given only on the command line
            """)
    void aFaultIsNamedWithoutThePassword(String line, String message) throws IOException {
        Files.writeString(file, "port=1\n" + line);

        assertThat(run(2, "--config", file.toString()))
                .contains(file + ": " + message)
                .doesNotContain(SECRET, "Exception");
    }

    @Test
    void aSectionHeadingIsNotTakenForJson() throws IOException {
        Files.writeString(file, "[gateway]\nport=1");

        assertThat(run(2, "--config", file.toString())).contains("Line 1: This is not of the form key=value");
    }

    @Test
    void aMissingFileOrOptionIsNamed() throws IOException {
        assertThat(run(2, "--config", file.toString())).contains("There is no file " + file);
        assertThat(run(0, "--config", file.toString(), "--help")).contains("Usage:");
        assertThat(run(2, "--config", "--port", "1")).contains("--config");
        Files.writeString(file, "max-lag=1MB");
        assertThat(run(2, "--config", file.toString())).contains("Missing required option: '--port");
    }

    private Map<String, List<String>> parse(String text) throws IOException {
        Files.writeString(file, text);
        return values(command(), "--config", file.toString());
    }

    private static CommandLine command() {
        return new CommandLine(new GatewayCommand()).registerConverter(DatabaseUrl.class, DatabaseUrl::parse);
    }

    /** What each option other than --config was given. */
    private static Map<String, List<String>> values(CommandLine command, String... args) {
        Map<String, List<String>> values = new TreeMap<>();
        command.parseArgs(args)
                .matchedOptions()
                .forEach(option -> values.put(option.longestName(), option.originalStringValues()));
        values.remove("--config");
        return values;
    }

    private static String run(int exitCode, String... options) {
        StringWriter text = new StringWriter();
        PrintWriter output = new PrintWriter(text, true);
        String[] args = Stream.concat(Stream.of("gateway"), Stream.of(options)).toArray(String[]::new);

        assertThat(Main.execute(args, Map.of(), output, output))
                .as(text::toString)
                .isEqualTo(exitCode);
        return text.toString();
    }
}
