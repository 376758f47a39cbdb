package io.walnotify.bench;

import io.walnotify.DatabaseUrl;
import io.walnotify.bench.load.Ledger;
import io.walnotify.bench.load.Receiver;
import io.walnotify.bench.load.Stamp;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.CompletableFuture;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyDual;

/** The least that can read a notification on a standby: a blocking read of the replication stream, and no checks. */
final class BareDecoder implements AutoCloseable {
    /** Where the kind of a pgoutput message stands in a CopyData message. */
    private static final int KIND = 25;

    final Receiver receiver = new Receiver();
    private final Stage stage;
    private final Connection connection;
    private volatile boolean closing;

    BareDecoder(Stage stage) {
        this.stage = stage;
        connection = DatabaseUrl.parse(stage.standby().url(Stage.DATABASE))
                .with("replication", "database")
                .with("preferQueryMode", "simple")
                .with("assumeMinServerVersion", "10")
                .with("options", "-c wal_sender_timeout=0")
                .connect();
        CompletableFuture<CopyDual> starting = CompletableFuture.supplyAsync(this::start);
        Stage.await(() -> {
            stage.execute("SELECT pg_log_standby_snapshot()");
            return starting.isDone();
        });
        CopyDual stream = starting.join();
        Ledger ledger = new Ledger(1);
        receiver.start(() -> {
            byte[] message = closing ? null : stream.readFromCopy(true);
            if (message != null && message[0] == 'w' && message[KIND] == 'M' && !closing) {
                receiver.arrived(message, message.length - 1 - Stamp.LENGTH, ledger);
            }
        });
    }

    private CopyDual start() {
        try (Statement statement = connection.createStatement()) {
            statement.execute("CREATE_REPLICATION_SLOT bare TEMPORARY LOGICAL pgoutput NOEXPORT_SNAPSHOT");
            return connection
                    .unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyDual(
                            "START_REPLICATION SLOT bare LOGICAL 0/0 (proto_version '1', publication_names 'walnotify', messages 'true')");
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    @Override
    public void close() {
        closing = true;
        // Ends the blocking read.
        stage.execute("SELECT walnotify.notify('c')");
        try (connection) {
            receiver.close();
            connection.abort(Runnable::run);
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }
}
