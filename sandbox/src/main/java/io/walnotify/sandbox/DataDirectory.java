package io.walnotify.sandbox;

import static io.walnotify.sandbox.PostgresInstallation.handOver;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The files of one PostgreSQL server. */
record DataDirectory(Workspace workspace, Path path) {
    /** English messages, whatever the user's locale. On macOS the server does not start without it. */
    static final Map<String, String> ENVIRONMENT = Map.of("LC_ALL", "C");

    private static final int STATUS_LINE = 7;
    private static final Map<String, String> DEFAULTS = Map.of(
            "listen_addresses", Ports.HOST,
            "unix_socket_directories", "",
            "wal_level", "logical",
            "max_connections", "200",
            "max_prepared_transactions", "50",
            "max_replication_slots", "40",
            "max_wal_senders", "40",
            // In the data directory and not in /dev/shm, where a killed server would leave it.
            "dynamic_shared_memory_type", "mmap");

    static DataDirectory empty(Workspace workspace, String name) {
        Path path = workspace.newFolder(name);
        return new DataDirectory(workspace, workspace.whileOpen(() -> handOver(path)));
    }

    /** Makes a new cluster here, with a system identifier of its own. */
    void initialize(PostgresInstallation installation) {
        Path password = workspace.newFolder("initdb").resolve("password");
        workspace.whileOpen(
                () -> handOver(Files.writeString(password, workspace.tuning().superuserSecret())));
        var initdb = installation.command(
                "initdb",
                "--pgdata=" + path,
                "--username=postgres",
                "--pwfile=" + password,
                "--auth=scram-sha-256",
                "--encoding=UTF8",
                "--locale=C",
                // This spares only initdb's own last pass over the files. Whether the server syncs is a setting.
                "--no-sync",
                // If initdb is interrupted, the clean-up needs the lock file to find the shared memory.
                "--no-clean");
        workspace.run("initdb", initdb, ENVIRONMENT);
        append("postgresql.conf", DEFAULTS);
        append("postgresql.conf", workspace.tuning().postgresSettings());
    }

    /** Copies a folder in which nothing is written meanwhile. */
    void fillFrom(Path source) {
        workspace.whileOpen(() -> {
            try (Stream<Path> files = Files.walk(source)) {
                for (Path file : files.skip(1).toList()) {
                    handOver(Files.copy(file, path.resolve(source.relativize(file))));
                }
            }
            return path;
        });
    }

    /** Sets parameters where ALTER SYSTEM would, over any earlier value. */
    void configure(Map<String, String> settings) {
        append("postgresql.auto.conf", settings);
    }

    Path write(String name, byte[] content) {
        return workspace.whileOpen(() -> handOver(Files.write(path.resolve(name), content)));
    }

    /** Reads the lock file as pg_ctl does, which works whatever pg_hba.conf allows. */
    boolean isServedBy(long pid) throws IOException {
        try {
            List<String> lines = Files.readAllLines(path.resolve("postmaster.pid"));
            return lines.size() > STATUS_LINE
                    && lines.get(0).equals(Long.toString(pid))
                    && List.of("ready", "standby")
                            .contains(lines.get(STATUS_LINE).strip());
        } catch (NoSuchFileException notYet) {
            return false;
        }
    }

    void delete() {
        new CleanUpProcess(path).run();
    }

    private void append(String file, Map<String, String> settings) {
        String lines = settings.entrySet().stream()
                .map(setting -> setting.getKey() + " = '"
                        + setting.getValue().replace("\\", "\\\\").replace("'", "''") + "'\n")
                .collect(joining());
        workspace.whileOpen(() -> Files.writeString(path.resolve(file), lines, APPEND));
    }
}
