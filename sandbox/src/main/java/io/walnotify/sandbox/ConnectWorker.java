package io.walnotify.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * A stock worker, alone in its cluster, and its REST API. Its default converters write plain strings.
 * What is said of "the task" is about task 0.
 */
public final class ConnectWorker {
    /** A standalone worker keeps its offsets in a file. */
    public enum Mode {
        DISTRIBUTED("ConnectDistributed"),
        STANDALONE("ConnectStandalone");

        private final String mainClass;

        Mode(String name) {
            mainClass = "org.apache.kafka.connect.cli." + name;
        }
    }

    /** How to start a worker. The settings and JVM options override the sandbox's own. */
    public record Options(
            List<Path> plugins,
            boolean exactlyOnce,
            Map<String, String> settings,
            List<String> jvmOptions,
            KafkaRelease release,
            Mode mode) {
        public Options {
            plugins = List.copyOf(plugins);
            settings = Map.copyOf(settings);
            jvmOptions = List.copyOf(jvmOptions);
        }

        /** A worker with these plugins, as zips or folders, and without exactly-once. */
        public static Options of(Path... zips) {
            return new Options(List.of(zips), false, Map.of(), List.of(), KafkaRelease.CURRENT, Mode.DISTRIBUTED);
        }

        public Options withExactlyOnce(boolean enabled) {
            return new Options(plugins, enabled, settings, jvmOptions, release, mode);
        }

        public Options withRelease(KafkaRelease other) {
            return new Options(plugins, exactlyOnce, settings, jvmOptions, other, mode);
        }

        public Options withMode(Mode other) {
            return new Options(plugins, exactlyOnce, settings, jvmOptions, release, other);
        }

        public Options withSetting(String name, String value) {
            var more = new HashMap<>(settings);
            more.put(name, value);
            return new Options(plugins, exactlyOnce, more, jvmOptions, release, mode);
        }

        public Options withJvmOptions(String... options) {
            var more = new ArrayList<>(jvmOptions);
            more.addAll(List.of(options));
            return new Options(plugins, exactlyOnce, settings, more, release, mode);
        }
    }

    private final String url;
    private final Server server;
    private final ConnectRest rest;

    ConnectWorker(Workspace workspace, Kafka kafka, Options options) {
        int port = Ports.next();
        url = "http://" + Ports.HOST + ":" + port;
        Path plugins = workspace.newFolder("plugins");
        for (Path zip : options.plugins()) {
            Path folder = plugins.resolve(zip.getFileName() + ".d");
            workspace.whileOpen(
                    () -> Files.isDirectory(zip) ? Files.createSymbolicLink(folder, zip) : Archives.unzip(zip, folder));
        }
        var jvm = new KafkaJvm(workspace, "connect", options.release());
        Map<String, String> settings = WorkerSettings.of("connect-" + port, url, kafka, plugins, options);
        if (options.mode() == Mode.STANDALONE) {
            settings.put(
                    "offset.storage.file.filename",
                    jvm.folder().resolve("offsets").toString());
        }
        String file = jvm.settingsFile(settings);
        var command = jvm.command(options.jvmOptions(), options.mode().mainClass, file);
        server = new Server("Connect at " + url, () -> workspace.launch("connect", command, Map.of(), Signal.KILL));
        rest = new ConnectRest(url, server);
    }

    public String url() {
        return url;
    }

    public long pid() {
        return server.program().pid();
    }

    /** Creates the connector, or replaces its settings. */
    public void deploy(String name, Map<String, String> config) {
        rest.call("PUT", connector(name) + "/config", config);
    }

    public void delete(String name) {
        rest.call("DELETE", connector(name), null);
    }

    /** Pauses the connector, and waits until its task has paused or failed. */
    public void pause(String name) {
        rest.call("PUT", connector(name) + "/pause", null);
        server.await("pause " + name, () -> List.of("PAUSED", "FAILED").contains(taskState(name)));
    }

    /** Asks a paused or stopped connector to run. See {@link #awaitRunning}. */
    public void resume(String name) {
        rest.call("PUT", connector(name) + "/resume", null);
    }

    /** Stops the connector and waits until it has no task, after which its offsets can be changed. */
    public void stopConnector(String name) {
        rest.call("PUT", connector(name) + "/stop", null);
        server.await("stop " + name, () -> {
            JsonNode status = status(name);
            return status.at("/connector/state").asText().equals("STOPPED")
                    && status.path("tasks").isEmpty();
        });
    }

    public void restartTask(String name) {
        rest.call("POST", connector(name) + "/tasks/0/restart", null);
    }

    /** A missing node until the connector has a status. */
    public JsonNode status(String name) {
        return rest.find(connector(name) + "/status");
    }

    /** Such as RUNNING or FAILED. Empty while there is no task. */
    public String taskState(String name) {
        return status(name).at("/tasks/0/state").asText();
    }

    /** The stack trace of a failed task, else empty. */
    public String taskTrace(String name) {
        return status(name).at("/tasks/0/trace").asText();
    }

    /** Waits until the connector and its task run. If either has failed, throws with its trace. */
    public void awaitRunning(String name) {
        server.await("run " + name, () -> {
            JsonNode status = status(name);
            var parts = List.of(status.path("connector"), status.at("/tasks/0"));
            for (JsonNode part : parts) {
                if (part.path("state").asText().equals("FAILED")) {
                    throw server.failure(
                            "could not run " + name + ": " + part.path("trace").asText(), null);
                }
            }
            return parts.stream().allMatch(part -> part.path("state").asText().equals("RUNNING"));
        });
    }

    /** The stored offsets, as {@code {"offsets": [{"partition": …, "offset": …}]}}. */
    public JsonNode offsets(String name) {
        return rest.call("GET", connector(name) + "/offsets", null);
    }

    /** Takes what {@link #offsets} returns. The connector must be stopped. */
    public void alterOffsets(String name, JsonNode offsets) {
        rest.call("PATCH", connector(name) + "/offsets", offsets);
    }

    /** The errors of each setting that has any. The config needs {@code connector.class}, but no name. */
    public Map<String, List<String>> validate(Map<String, String> config) {
        var named = new HashMap<>(config);
        named.putIfAbsent("name", "validation");
        String path = "/connector-plugins/" + config.get("connector.class") + "/config/validate";
        var errors = new TreeMap<String, List<String>>();
        for (JsonNode setting : rest.call("PUT", path, named).path("configs")) {
            for (JsonNode error : setting.at("/value/errors")) {
                errors.computeIfAbsent(setting.at("/value/name").asText(), name -> new ArrayList<>())
                        .add(error.asText());
            }
        }
        return errors;
    }

    /** Starts the worker and waits until it has joined its cluster. */
    public void start() {
        server.start(rest::isHealthy);
    }

    /** A graceful shutdown. Returns when it is complete. */
    public void stop() {
        server.stop(Signal.TERM);
    }

    /** A crash, by SIGKILL. The stored status still says RUNNING afterwards. */
    public void kill() {
        server.program().kill();
    }

    /** The worker's log at INFO level, over all starts. */
    public String log() {
        return server.log();
    }

    private static String connector(String name) {
        return "/connectors/" + URLEncoder.encode(name, UTF_8).replace("+", "%20");
    }
}
