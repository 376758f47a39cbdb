package io.walnotify.it.stock;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Shared;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;

/** PgBouncer in transaction mode, as {@code .ci/run} has unpacked it. It serves one database under its own name and an alias. */
record PgBouncer(Program program, int port) implements AutoCloseable {
    static final String ALIAS = "pooled";
    static final int POOL_SIZE = 4;

    static PgBouncer start(Database database, String authentication) throws IOException {
        int port = Shared.SANDBOX.freePort();
        Path folder = Shared.SANDBOX.newPostgresFolder("pgbouncer");
        Path users = Files.writeString(folder.resolve("users.txt"), "\"postgres\" \"" + Postgres.PASSWORD + "\"\n");
        String target = "host=127.0.0.1 port=" + database.server().port() + " dbname=" + database.name();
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
                pool_mode = transaction
                default_pool_size = %d
                max_client_conn = 1200
                ignore_startup_parameters = extra_float_digits
                log_connections = 0
                log_disconnections = 0
                """.formatted(
                        database.name(), target, ALIAS, target, port, authentication, users, POOL_SIZE));
        // A copy, since it refuses to run as root, and the checkout may be closed to the user that it runs as.
        Path binary = Files.copy(
                Checkout.root().resolve("integration-tests/target/debian/usr/sbin/pgbouncer"),
                folder.resolve("pgbouncer"),
                StandardCopyOption.COPY_ATTRIBUTES);
        Program program = Shared.SANDBOX.launchAsPostgres(
                database.server().major(), "pgbouncer", List.of(binary.toString(), settings.toString()), Map.of());
        return new PgBouncer(Cli.awaitLog(program, "process up"), port);
    }

    String url() {
        return "postgresql://127.0.0.1:" + port;
    }

    @Override
    public void close() {
        program.kill();
    }
}
