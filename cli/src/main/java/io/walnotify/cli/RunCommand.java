package io.walnotify.cli;

import io.walnotify.cli.metrics.Endpoint;
import io.walnotify.cli.metrics.Metrics;
import io.walnotify.tools.settings.WorkerSettings;
import io.walnotify.tools.worker.EmbeddedWorker;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "run",
        sortOptions = false,
        description = "Publish to Kafka as the connector does, without a Connect cluster. Delivery is at least once.")
final class RunCommand implements Callable<Integer> {
    @Parameters(paramLabel = "FILE", description = "The connector's JSON, or a properties file.")
    Path file;

    @Option(
            names = "--set",
            paramLabel = "KEY=VALUE",
            description = "A setting that overrides the file's. It may be repeated.")
    Map<String, String> overrides = new HashMap<>();

    @Option(
            names = "--check",
            description = "Check the file alone, print its settings with the secrets hidden, and stop.")
    boolean check;

    @Mixin
    MetricsOptions metrics;

    @Spec
    CommandSpec spec;

    @Override
    @SuppressWarnings("try") // The endpoint only has to be open.
    public Integer call() throws InterruptedException {
        WorkerSettings settings = WorkerSettings.read(file, overrides, System.getenv());
        if (check) {
            EmbeddedWorker.check(settings);
            settings.warnings().forEach(warning -> spec.commandLine().getErr().println("Warning: " + warning));
            settings.describe().forEach(spec.commandLine().getOut()::println);
            return 0;
        }
        try (Termination termination = new Termination();
                EmbeddedWorker worker = EmbeddedWorker.connect(settings);
                Endpoint endpoint = metrics.serve(metricsOf(worker))) {
            worker.start(termination::wake);
            termination.await();
            worker.requireNoFailure();
        }
        return 0;
    }

    private static Metrics metricsOf(EmbeddedWorker worker) {
        return new Metrics()
                .stream(
                                () -> worker.taskStatus().stream(),
                                () -> worker.taskStatus().decodingDelay())
                        .notifications(() -> worker.taskStatus().notifications())
                        .rejections(() -> worker.taskStatus().rejections())
                        .gauge(
                                "walnotify_unacknowledged_records",
                                "Records on their way to Kafka.",
                                () -> worker.taskStatus().unacknowledgedRecords())
                        .healthyWhile(worker::isKafkaHealthy, "Kafka is not serving");
    }
}
