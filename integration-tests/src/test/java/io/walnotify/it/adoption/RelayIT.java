package io.walnotify.it.adoption;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.walnotify.Event;
import io.walnotify.Gap;
import io.walnotify.Notification;
import io.walnotify.Progress;
import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.TcpProxy;
import io.walnotify.it.fixture.Wait;
import io.walnotify.reader.NotifyData;
import io.walnotify.sandbox.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.postgresql.PGNotification;

class RelayIT {
    private static final String ODD = "Jobs:\"é'; --";

    @AutoClose
    private final Database database = Database.installed();

    @AutoClose
    private final Receiver receiver = Receiver.of(database);

    private final List<Program> relays = new ArrayList<>();

    @AfterEach
    void stopRelays() {
        relays.stream().filter(Program::isAlive).forEach(Program::kill);
    }

    @Test
    @Tag("postgres")
    void stockNotificationsReachTheWalInOrderAndUnfoldedWithTheWritersPid() {
        Program relay = start("Relaying", database.uri(), "c", ODD);
        assertThat(List.of(nextGap().channel(), nextGap().channel())).containsExactly("c", ODD);
        try (Client writer = database.connect()) {
            // Frozen, so that all of these come in one batch.
            relay.freeze();
            writer.execute(
                    "NOTIFY c, 'same'", "NOTIFY c, 'same'", "NOTIFY unrelayed", "BEGIN; NOTIFY c, 'undone'; ROLLBACK");
            writer.query("SELECT pg_notify(?, 'päy')", ODD);
            relay.thaw();

            assertThat(Stream.generate(receiver::nextNotification).limit(3))
                    .extracting(Notification::channel, Notification::payload, Notification::pid, Notification::relayed)
                    .containsExactly(
                            tuple("c", "same", writer.pid(), true),
                            tuple("c", "same", writer.pid(), true),
                            tuple(ODD, "päy", writer.pid(), true));
        }
    }

    @Test
    void aTransactionLargerThanTheHeapPassesInBatchesAndSigtermDrains() {
        Program relay = start("Relaying", database.uri(), "c");
        database.execute("SELECT count(pg_notify('c', rpad(i::text, 4000))) FROM generate_series(1, 20000) AS i");
        relay.terminate();

        Set<Long> batches = new HashSet<>();
        for (int i = 1; i <= 20_000; i++) {
            Notification copy = receiver.nextNotification();
            assertThat(copy.payload().strip()).isEqualTo(Integer.toString(i));
            batches.add(copy.xid());
        }
        assertThat(batches).hasSizeBetween(2, 10_000);
        assertThat(relay.awaitExit(Wait.LIMIT)).isZero();
    }

    @Test
    void aSpareServesOnlyFreeChannelsAndMarksItsTakeOver() {
        Program first = start("Relaying", database.uri(), "c");
        Program spare = start("Waiting as a spare for \"c\"", database.uri(), "c", "d");
        assertThat(List.of(nextGap().channel(), nextGap().channel())).containsExactly("c", "d");
        database.execute("NOTIFY c, 'once'");
        assertThat(receiver.nextNotification().payload()).isEqualTo("once");

        first.kill();
        Cli.awaitLog(spare, "Relaying \"c\"");
        assertThat(nextGap().channel()).isEqualTo("c");
        database.execute("NOTIFY c, 'after'");
        assertThat(receiver.nextNotification().payload()).isEqualTo("after");
    }

    @Test
    void aBreakEndsListenersAndABatchInDoubtIsNotWrittenAgain(@TempDir Path folder) throws IOException, SQLException {
        String key = "--gap-key=" + Files.writeString(folder.resolve("key"), "a secret of the operator's\n");
        Exporter exporter = new Exporter();
        try (TcpProxy proxy = new TcpProxy(database.server())) {
            Program relay = Cli.startUntil(
                    "Relaying", "relay", "--db", TcpProxy.uri(database.name(), proxy), "--channel=c", key);
            relays.add(relay);
            nextGap();
            try (RunningGateway gateway = RunningGateway.onStandby(database, key, exporter.option());
                    Client listener = gateway.connect().execute("LISTEN c")) {
                proxy.closeConnections();
                String reason = nextGap().reason();
                assertThat(reason).contains("interrupted");
                assertThatThrownBy(() -> listener.awaitHeard(1)).hasMessageContaining("may have been missed");

                // Whoever has read the marker cannot use it to end listeners again.
                try (Client again = gateway.connect().execute("LISTEN c");
                        Client forger = database.connect()) {
                    byte[] copy = new NotifyData(0, "c", reason, null, Map.of(), false, true).encode();
                    forger.query("SELECT pg_logical_emit_message(true, 'walnotify', ?)", (Object) copy);
                    forger.send("c", "after the copy");
                    assertThat(again.awaitHeard(1)).hasSize(1);
                    assertThat(again.connection().getWarnings().getMessage()).contains("unverified");
                }
                nextGap();
                receiver.nextNotification();
                assertThat(exporter.scrape())
                        .containsEntry("walnotify_gateway_gaps_total", 1.0)
                        .containsEntry("walnotify_gateway_unverified_gaps_total", 1.0);
            }

            relay.freeze();
            database.execute(
                    "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity"
                            + " WHERE application_name = 'walnotify relay' AND datname = current_database()",
                    "NOTIFY c, 'in doubt'");
            relay.thaw();
            assertThat(nextGap().reason()).contains("interrupted");
            database.execute("NOTIFY c, 'next'");
            assertThat(receiver.nextNotification().payload()).isEqualTo("next");
        }
    }

    @Test
    void aListenerOnAPrimaryHearsTheOriginalAndNotTheCopy() {
        start("Relaying", database.uri(), "c");
        try (RunningGateway gateway = RunningGateway.start(database.uri());
                Client listener = gateway.connect().execute("LISTEN c")) {
            database.execute("NOTIFY c, 'stock'");
            receiver.nextNotification();
            database.send("c", "wal");
            assertThat(listener.awaitHeard(2))
                    .extracting(PGNotification::getParameter)
                    .containsExactlyInAnyOrder("stock", "wal");
        }
    }

    @Test
    void aWrongSetUpIsRefusedAtTheStart() {
        Cli.run("relay", "--db", database.on(Shared.standby()).uri(), "--channel", "c")
                .assertFailed(1, "is a standby");
        Cli.run("relay", "--db", database.uri(), "--channel", "é".repeat(40)).assertFailed(1, "more than 63 bytes");
        Cli.run("relay", "--db", database.uri(), "--channel", "").assertFailed(2, "is not a channel");
    }

    /** In a small heap, and as a role with no privileges where the URL allows. */
    private Program start(String phrase, String url, String... channels) {
        List<String> args = new ArrayList<>(
                List.of("relay", "--db", url.equals(database.uri()) ? database.uri(database.newRole("")) : url));
        Stream.of(channels).forEach(channel -> args.addAll(List.of("--channel", channel)));
        Program relay = Cli.start(Map.of("JAVA_OPTS", "-Xmx32m -XX:TieredStopAtLevel=1"), args.toArray(String[]::new));
        relays.add(relay);
        return Cli.awaitLog(relay, phrase);
    }

    /** Fails if a notification comes first. */
    private Gap nextGap() {
        Event event = receiver.next();
        while (event instanceof Progress) {
            event = receiver.next();
        }
        assertThat(event).isInstanceOf(Gap.class);
        return (Gap) event;
    }
}
