package io.walnotify.sandbox;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** PgBouncer, as {@code .ci/run} has unpacked it. It serves one database under its own name and an alias. */
public record PgBouncer(Program program, int port, Path settings) implements AutoCloseable {
    public static final String ALIAS = "pooled";
    public static final int POOL_SIZE = 4;

    private static final String BINARY = "integration-tests/target/debian/usr/sbin/pgbouncer";

    public static boolean isAvailable() {
        return Files.exists(Checkout.root().resolve(BINARY));
    }

    /** In transaction mode, with a small pool. */
    public static PgBouncer start(Sandbox sandbox, Postgres server, String database, String authentication)
            throws IOException {
        return start(sandbox, server, database, authentication, "transaction", POOL_SIZE);
    }

    public static PgBouncer start(
            Sandbox sandbox, Postgres server, String database, String authentication, String mode, int poolSize)
            throws IOException {
        int port = sandbox.freePort();
        Path folder = sandbox.newPostgresFolder("pgbouncer");
        Path users = Files.writeString(folder.resolve("users.txt"), "\"postgres\" \"" + Postgres.PASSWORD + "\"\n");
        String target = "host=127.0.0.1 port=" + server.port() + " dbname=" + database;
        Path settings = Files.writeString(folder.resolve("pgbouncer.ini"), """
                [databases]
                %s = %s
                %s = %s pool_size=1
                [pgbouncer]
                listen_addr = 127.0.0.1
                listen_port = %d
                unix_socket_dir =
                auth_type = %s
                auth_file = %s
                admin_users = postgres
                pool_mode = %s
                default_pool_size = %d
                max_client_conn = 1200
                ignore_startup_parameters = extra_float_digits
                log_connections = 0
                log_disconnections = 0
                """.formatted(
                        database, target, ALIAS, target, port, authentication, users, mode, poolSize));
        // A copy, since it refuses to run as root, and the checkout may be closed to the user that it runs as.
        Path binary = Files.copy(
                Checkout.root().resolve(BINARY), folder.resolve("pgbouncer"), StandardCopyOption.COPY_ATTRIBUTES);
        Program program = sandbox.launchAsPostgres(
                server.major(), "pgbouncer", List.of(binary.toString(), settings.toString()), Map.of());
        new WaitLimit(Duration.ofSeconds(90))
                .until(() -> !program.isAlive() || program.stderr().contains("process up"));
        if (!program.stderr().contains("process up")) {
            throw SandboxException.withLog("PgBouncer did not start", program.stderr(), null);
        }
        return new PgBouncer(program, port, settings);
    }

    /** Names another server in its settings, which its console's RELOAD then reads. */
    public void pointAt(Postgres server) throws IOException {
        Files.writeString(settings, Files.readString(settings).replaceAll(" port=\\d+", " port=" + server.port()));
    }

    public String url() {
        return "postgresql://127.0.0.1:" + port;
    }

    @Override
    public void close() {
        program.kill();
    }
}
