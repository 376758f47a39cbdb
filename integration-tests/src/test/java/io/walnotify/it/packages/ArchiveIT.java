package io.walnotify.it.packages;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The archive, unpacked where the path has spaces, and called through a chain of symbolic links. */
class ArchiveIT {
    @TempDir
    static Path folder;

    private static Path home;
    private static Path launcher;

    @BeforeAll
    static void unpack() throws IOException {
        home = unpackInto("my programs");
        Path relative =
                Files.createSymbolicLink(folder.resolve("relative"), folder.relativize(home.resolve("bin/walnotify")));
        launcher = Files.createSymbolicLink(
                Files.createDirectory(folder.resolve("bin")).resolve("walnotify"), relative);
    }

    private static Path unpackInto(String name) throws IOException {
        Path target = Files.createDirectory(folder.resolve(name));
        Shared.SANDBOX.run(
                "tar", List.of("tar", "-xzf", Checkout.archive().toString(), "-C", target.toString()), Map.of());
        return target.resolve(Checkout.archive().getFileName().toString().replace(".tar.gz", ""));
    }

    @Test
    void installsRunsAndPublishes() throws IOException {
        try (Database database = Database.empty(Shared.primary(), "UTF8");
                Subscription topics = new Subscription(Shared.kafka(), database.name())) {
            assertThat(Cli.finish(start(Map.of(), "install", "--db", database.uri()))
                            .assertSucceeded())
                    .startsWith("Installed");
            // The sample, edited as Notepad would save it. The compression needs a jar that only the run time asks for.
            String edited = Files.readString(home.resolve("config/run.properties"))
                            .replace(
                                    "walnotify@primary:5432/app",
                                    "postgres@127.0.0.1:" + database.server().port() + "/" + database.name())
                            .replace("kafka:9092", Shared.kafka().bootstrapServers())
                            .replace("=walnotify\n", "=" + database.name() + "\n")
                    + "producer.override.compression.type=lz4\n";
            Path file = Files.writeString(folder.resolve("my settings.txt"), "\ufeff" + edited.replace("\n", " \r\n"));

            Program run = Cli.awaitLog(
                    start(Map.of("WALNOTIFY_PASSWORD", Postgres.PASSWORD), "run", file.toString()), "Reading slot");
            database.send("orders", "héllo");
            assertThat(topics.valuesUntil("orders", "héllo")).containsExactly("héllo");
            run.terminate();
            Cli.finish(run).assertSucceeded();
        }
    }

    @Test
    void hasOneVersionOfEachLibraryAndThePluginHasTheSame() throws IOException {
        List<String> jars;
        try (Stream<Path> lib = Files.list(home.resolve("lib"));
                ZipFile plugin = new ZipFile(Checkout.connectorZip().toFile())) {
            jars = Stream.concat(lib.map(Path::toString), plugin.stream().map(ZipEntry::getName))
                    .filter(path -> path.endsWith(".jar"))
                    .map(path -> path.replaceAll(".*/|(-linux-\\w+)?\\.jar$", ""))
                    .toList();
        }
        // Jackson's annotations have no number for patches, and Connect is released with Kafka's clients.
        Map<String, Set<String>> versions = jars.stream()
                .filter(jar -> !jar.startsWith("jackson-annotations"))
                .map(jar -> jar.replaceFirst("^connect-", "kafka-"))
                .collect(groupingBy(
                        jar -> jar.replaceFirst("-.*", ""),
                        mapping(jar -> jar.replaceFirst("^.*?-(?=\\d)", ""), toSet())));
        // Apache Commons is many libraries.
        versions.remove("commons");

        assertThat(versions)
                .containsKeys("jackson", "kafka", "netty")
                .allSatisfy((library, found) -> assertThat(found).as(library).hasSize(1));
        assertThat(jars).doesNotContain("snappy-java-1.1.10.7", "lz4-java-1.11.2");
    }

    @Test
    void aShortCommandSharesItsClassesFromTheSecondRunAndDoesWithoutADamagedArchive() throws IOException {
        Path cache = Files.createDirectory(folder.resolve("my cache"));
        Map<String, String> environment = Map.of("XDG_CACHE_HOME", cache.toString(), "JAVA_OPTS", "-Xlog:class+load");
        // Java 17 shares no class from a path with a space.
        List<String> command =
                List.of(unpackInto("programs").resolve("bin/walnotify").toString(), "status", "--help");
        Supplier<String> help = () -> Cli.finish(Shared.SANDBOX.launch("status", command, environment))
                .assertSucceeded();
        String shared = "io.walnotify.cli.Main source: shared objects file";

        assertThat(help.get()).contains("Usage:").doesNotContain(shared);
        assertThat(help.get()).contains("Usage:", shared);

        try (Stream<Path> files = Files.list(cache.resolve("walnotify"))) {
            List<Path> archives = files.toList();
            assertThat(archives).hasSize(1);
            Files.delete(archives.get(0));
            Files.writeString(archives.get(0), "damaged");
        }
        assertThat(help.get()).contains("Usage:").doesNotContain(shared, "[cds");
    }

    @Test
    void hasNoSandboxAndSaysSo() throws IOException {
        assertThat(home.resolve("LICENSE"))
                .hasSameTextualContentAs(Checkout.root().resolve("LICENSE"));
        try (Stream<Path> jars = Files.list(home.resolve("lib"))) {
            assertThat(jars.map(jar -> jar.getFileName().toString()))
                    .isNotEmpty()
                    .noneMatch(jar -> jar.matches(".*(sandbox|kafka_2|jetty|jersey|junit|awaitility).*"));
        }
        Cli.finish(start(Map.of(), "demo")).assertFailed(1, "not part of the released archive", "bin/walnotify demo");
    }

    @Test
    void theUnitsCommandRunsTheGatewayFromTheSampleFile() throws IOException {
        try (Database database = Database.installed()) {
            int port = Shared.SANDBOX.freePort();
            Path file = Files.writeString(
                    folder.resolve("gateway.properties"),
                    Files.readString(home.resolve("config/gateway.properties"))
                            .replaceAll("(?m)^(db|primary)=.*", "$1=" + database.uri())
                            .replace("port=6432", "port=" + port));
            String[] args = Files.readString(home.resolve("config/walnotify-gateway.service"))
                    .replaceFirst("(?s).*\nExecStart=\\S+/walnotify ([^\n]+).*", "$1")
                    .replace("/etc/walnotify/gateway.properties", file.toString())
                    .split(" ");

            Program gateway = Cli.awaitLog(start(Map.of(), args), "Serving LISTEN on 127.0.0.1:" + port);
            gateway.terminate();
            Cli.finish(gateway).assertSucceeded();
        }
    }

    @Test
    void everyLinkInItsManualLeadsToAFileInIt() throws IOException {
        Pattern link = Pattern.compile("]\\((?!https?:)([^)#]+)");
        List<Path> targets = new ArrayList<>();
        try (Stream<Path> files = Files.walk(home)) {
            for (Path page :
                    files.filter(file -> file.toString().endsWith(".md")).toList()) {
                link.matcher(Files.readString(page))
                        .results()
                        .forEach(found -> targets.add(page.resolveSibling(found.group(1))));
            }
        }

        assertThat(targets).isNotEmpty().filteredOn(Files::notExists).isEmpty();
    }

    /** The options after the manual's command suit conda-forge's headers to Debian's compiler, as in .ci/build-module. */
    @Test
    @Tag("clients")
    void theModuleIsBuiltAndInstalledFromIt() {
        Path headers = Checkout.root().resolve("extension/target");
        Path installed = folder.resolve("installed");
        Shared.SANDBOX.run(
                "make",
                List.of(
                        "make",
                        "-C",
                        home.resolve("extension").toString(),
                        "install",
                        "PG_CONFIG=" + headers.resolve("postgresql-18/bin/pg_config"),
                        "DESTDIR=" + installed,
                        "CC=gcc",
                        "CFLAGS=-fPIC -I" + headers.resolve("include"),
                        "rpath=",
                        "with_llvm=no"),
                Map.of());

        assertThat(installed).isDirectoryRecursivelyContaining("glob:**/walnotify.so");
    }

    @Test
    void namesAJavaThatIsMissing() {
        Cli.finish(start(Map.of("JAVA_HOME", folder.toString()), "--version"))
                .assertFailed(1, folder + "/bin/java", "Java 17");
    }

    @Test
    void completesCommandsAndOptions() {
        assertThat(complete("gate")).isEqualTo("gateway");
        assertThat(complete("run --metrics-p")).isEqualTo("--metrics-port");
    }

    private static String complete(String typed) {
        String script =
                ". \"$0\"; COMP_LINE=\"walnotify $1\"; COMP_WORDS=($COMP_LINE); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _complete_walnotify; echo \"${COMPREPLY[@]}\"";
        return Cli.finish(Shared.SANDBOX.launch(
                        "bash",
                        List.of(
                                "bash",
                                "-c",
                                script,
                                home.resolve("completion/walnotify.bash").toString(),
                                typed),
                        Map.of()))
                .out()
                .strip();
    }

    private static Program start(Map<String, String> environment, String... args) {
        return Shared.SANDBOX.launch(
                "walnotify",
                Stream.concat(Stream.of(launcher.toString()), Stream.of(args)).toList(),
                environment);
    }
}
