package io.walnotify.bench;

import io.walnotify.bench.report.Report;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Sandbox;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** Runs suites, each on new servers. Progress goes to standard error, and the tables to standard output. */
@Command(
        name = "bench",
        mixinStandardHelpOptions = true,
        description = "Measure walnotify beside stock NOTIFY, Debezium and nats-server.")
public final class Bench implements Callable<Integer> {
    enum Suite {
        LOCAL,
        SYNCHRONOUS,
        WRITERS,
        FANOUT,
        LATENCY,
        DEFAULTS,
        BROKER,
        OUTBOX,
        RECOVERY,
        TENFOLD,
        BACKLOG,
        KAFKA,
        QUERIES,
        CROWD,
        SCALE,
        DATABASES,
        PATTERNS,
        RESUME,
        RESUME_KAFKA,
        GROWTH,
        MODULE,
        MODULE_DELIVERED,
        BULK,
        PG19,
        PG19_DEFAULTS
    }

    @Spec
    CommandSpec spec;

    @Parameters(paramLabel = "SUITE", description = "Any of ${COMPLETION-CANDIDATES}, in any case. Default: all.")
    List<Suite> suites = new ArrayList<>();

    @Option(names = "--seconds", description = "The length of a run. Default: ${DEFAULT-VALUE}.")
    int seconds = 3;

    @Option(names = "--runs", description = "Default: ${DEFAULT-VALUE}.")
    int runs = 3;

    @Option(names = "--listeners", description = "For the suite SCALE. Default: ${DEFAULT-VALUE}.")
    int listeners = 100_000;

    @Option(names = "--chart", paramLabel = "FILE", description = "Draw the results into an SVG file.")
    @Nullable
    Path chart;

    @Option(
            names = "--curves",
            paramLabel = "FILE",
            description = "Draw the rate against the number of writers into an SVG file.")
    @Nullable
    Path curves;

    @Option(
            names = "--jvm-option",
            paramLabel = "OPTION",
            description = "For the gateway and the workers, such as -XX:StartFlightRecording.")
    List<String> jvmOptions = new ArrayList<>();

    private Bench() {}

    public static void main(String[] args) {
        System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "error");
        System.exit(new CommandLine(new Bench())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .execute(args));
    }

    @Override
    public Integer call() throws IOException {
        if (seconds < 1 || runs < 1) {
            throw new CommandLine.ParameterException(spec.commandLine(), "--seconds and --runs must be 1 or more");
        }
        if (listeners < 1000) {
            throw new CommandLine.ParameterException(spec.commandLine(), "--listeners must be 1000 or more");
        }
        PrintWriter progress = spec.commandLine().getErr();
        Report report = new Report(progress);
        int exit = 0;
        Method method = new Method(Duration.ofSeconds(seconds), runs, jvmOptions);
        for (Suite suite : suites.isEmpty() ? List.of(Suite.values()) : suites) {
            int major = suite.name().startsWith("PG19") ? 19 : Sandbox.defaultMajor();
            if (major == 19 && !Files.exists(Checkout.root().resolve("sandbox/target/postgres/19.jar"))) {
                progress.println("Leaving out PG19, whose programs are fetched for Linux on x86-64 only");
                continue;
            }
            if (suite == Suite.BROKER && !Broker.isAvailable()) {
                progress.println("Leaving out BROKER, which needs the nats-server that .ci/run unpacks");
                continue;
            }
            boolean withModule = suite.name().startsWith("MODULE") || suite == Suite.BULK;
            if (withModule && !Sandbox.hasModule(Sandbox.defaultMajor())) {
                progress.println("Leaving out " + suite + ", which needs: .ci/build-module " + Sandbox.defaultMajor());
                continue;
            }
            progress.println("Running " + suite);
            try (Stage stage = new Stage(
                    method,
                    major,
                    withModule || ((suite == Suite.BACKLOG || suite == Suite.OUTBOX) && Sandbox.hasModule(major)))) {
                run(suite, stage, report);
            } catch (IOException | RuntimeException e) {
                progress.println(suite + " failed");
                e.printStackTrace(progress);
                exit = 1;
            }
        }
        spec.commandLine().getOut().append(report.markdown()).flush();
        if (chart != null) {
            Files.writeString(chart, report.svg());
        }
        if (curves != null && report.curvesSvg().isPresent()) {
            Files.writeString(curves, report.curvesSvg().get());
        }
        return exit;
    }

    private void run(Suite suite, Stage stage, Report report) throws IOException {
        switch (suite) {
            case WRITERS -> Writing.run(stage, report);
            case LOCAL -> Commits.run(stage, report, Commits.Cost.LOCAL);
            case SYNCHRONOUS -> Commits.run(stage, report, Commits.Cost.SYNCHRONOUS);
            case SCALE -> Scale.run(stage, report, listeners);
            case DATABASES -> Tenants.databases(stage, report);
            case PATTERNS -> Tenants.patternsAndRules(stage, report);
            case FANOUT -> FanOut.run(stage, report);
            case LATENCY -> Latency.onStandby(stage, report);
            case DEFAULTS -> FanOut.withDefaults(stage, report, Stage.STOCK, Stage.WAL);
            case BROKER -> Broker.run(stage, report);
            case OUTBOX -> Outbox.run(stage, report);
            case RECOVERY -> Recovery.run(stage, report);
            case TENFOLD -> Tenfold.run(stage, report);
            case MODULE_DELIVERED -> Commits.withModule(stage, report);
            case BACKLOG -> Backlog.run(stage, report);
            case KAFKA -> Latency.toKafka(stage, report);
            case QUERIES -> Writing.queries(stage, report);
            case CROWD -> Crowd.run(stage, report, 10_000);
            case RESUME -> Resuming.fromMemory(stage, report);
            case RESUME_KAFKA -> Resuming.fromKafka(stage, report);
            case GROWTH -> Backlog.growth(stage, report);
            case MODULE -> {
                Capturing.writers(stage, report);
                Capturing.otherQueries(stage, report);
            }
            case BULK -> Capturing.bulkWrite(stage, report);
            case PG19 -> FanOut.run(stage, report);
            case PG19_DEFAULTS -> FanOut.withDefaults(stage, report, Stage.STOCK);
        }
    }
}
