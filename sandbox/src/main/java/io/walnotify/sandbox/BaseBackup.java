package io.walnotify.sandbox;

import static io.walnotify.sandbox.PostgresInstallation.handOver;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/**
 * Copies a running primary through the low-level backup API, since the binaries from Maven lack pg_basebackup. The
 * copy has no WAL: a physical slot, made first, keeps it until the standby streams it.
 */
final class BaseBackup extends SimpleFileVisitor<Path> {
    private static final Set<String> LEFT_EMPTY = Set.of(
            "pg_dynshmem", "pg_notify", "pg_replslot", "pg_serial", "pg_snapshots", "pg_stat_tmp", "pg_subtrans");
    private static final Set<String> LEFT_OUT = Set.of("postmaster.pid", "postmaster.opts", "pg_internal.init");

    private final Path source;
    private final Path target;

    private BaseBackup(Path source, Path target) {
        this.source = source;
        this.target = target;
    }

    /** Fills an empty data directory so that it starts as a standby, with {@code name} as its slot and its name. */
    static void makeStandby(Postgres primary, String name, DataDirectory standby) {
        boolean renamed = primary.major() >= 15;
        String start = renamed ? "pg_backup_start('sandbox', true)" : "pg_start_backup('sandbox', true, false)";
        String stop = renamed ? "pg_backup_stop(false)" : "pg_stop_backup(false, false)";
        try (var connection = primary.connect("postgres");
                var slot = connection.prepareStatement("SELECT pg_create_physical_replication_slot(?, true)");
                var backup = connection.createStatement()) {
            slot.setString(1, name);
            slot.execute();
            backup.execute("SELECT " + start);
            Path source = primary.dataDirectory();
            standby.workspace().whileOpen(() -> Files.walkFileTree(source, new BaseBackup(source, standby.path())));
            try (var result = backup.executeQuery("SELECT labelfile FROM " + stop)) {
                result.next();
                standby.write("backup_label", result.getString(1).getBytes(UTF_8));
            }
        } catch (SQLException e) {
            throw SandboxException.withLog("Could not make standby " + name + ": " + e.getMessage(), primary.log(), e);
        }
        follow(primary, name, standby);
    }

    /** Makes a data directory start as a standby. The slot must exist. */
    static void follow(Postgres primary, String name, DataDirectory standby) {
        standby.write("standby.signal", new byte[0]);
        standby.configure(standbySettings(primary, name));
    }

    private static Map<String, String> standbySettings(Postgres primary, String name) {
        var settings = new HashMap<String, String>();
        settings.put(
                "primary_conninfo",
                "host=%s port=%d user=postgres password=%s dbname=postgres application_name=%s"
                        .formatted(Ports.HOST, primary.port(), Postgres.PASSWORD, name));
        settings.put("primary_slot_name", name);
        settings.put("hot_standby_feedback", "on");
        settings.put("wal_retrieve_retry_interval", "200ms");
        // With the primary's values, a promoted standby would wait for standbys that it does not have.
        settings.put("synchronous_standby_names", "");
        if (primary.major() >= 17) {
            settings.put("synchronized_standby_slots", "");
        }
        return settings;
    }

    @Override
    public FileVisitResult preVisitDirectory(Path folder, BasicFileAttributes attributes) throws IOException {
        Path relative = source.relativize(folder);
        handOver(Files.createDirectories(target.resolve(relative)));
        return LEFT_EMPTY.contains(relative.toString()) ? FileVisitResult.SKIP_SUBTREE : FileVisitResult.CONTINUE;
    }

    @Override
    public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) throws IOException {
        Path relative = source.relativize(file);
        String name = file.getFileName().toString();
        if (LEFT_OUT.contains(name) || (relative.startsWith("pg_wal") && !name.endsWith(".history"))) {
            return FileVisitResult.CONTINUE;
        }
        try {
            handOver(Files.copy(file, target.resolve(relative)));
            return FileVisitResult.CONTINUE;
        } catch (IOException e) {
            return visitFileFailed(file, e);
        }
    }

    /** The primary may drop a file during the copy. Replay drops it too. */
    @Override
    public FileVisitResult visitFileFailed(Path file, IOException failure) throws IOException {
        if (failure instanceof NoSuchFileException) {
            return FileVisitResult.CONTINUE;
        }
        throw failure;
    }
}
