package io.walnotify.hub.source;

import static java.util.Objects.requireNonNull;

import io.walnotify.DatabaseUrl;
import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.reader.HistoryMark;
import io.walnotify.reader.HistoryTag;
import io.walnotify.reader.ServerConnection;
import io.walnotify.replay.NotificationStream;
import io.walnotify.replay.StreamOptions;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A slot on a real server. */
public final class ReplicationSlot implements Slot {
    private static final Logger LOG = LoggerFactory.getLogger(ReplicationSlot.class);

    /** Under load, this much latency buys one write to each socket in place of one for each commit. */
    private static final Duration GATHER = Duration.ofMillis(5);

    private final @Nullable SlotName name;
    private final Duration history;
    private final @Nullable DatabaseUrl primary;
    private volatile @Nullable NotificationStream stream;

    /** Without a name, it is temporary. {@code primary} may be null if the server is the primary, or a standby that can decode. */
    public ReplicationSlot(@Nullable SlotName name, Duration history, @Nullable DatabaseUrl primary) {
        this.name = name;
        this.history = history;
        this.primary = primary;
    }

    @Override
    public void open(DatabaseUrl server, @Nullable Position resumeAfter) {
        close();
        if (name != null && resumeAfter == null) {
            onEach(server, connection -> dropIfOfNoUse(name, connection));
        }

        StreamOptions options = name == null
                ? StreamOptions.temporary(server).withPrimary(primary)
                : StreamOptions.durable(HistoryTag.add(server, history), name, resumeAfter)
                        .withPrimary(primary == null ? null : HistoryTag.add(primary, history));
        stream = NotificationStream.open(options.gathering(GATHER).withPromptProgress());
    }

    /** The slot may be on either server. */
    private void onEach(DatabaseUrl server, Consumer<ServerConnection> action) {
        for (DatabaseUrl url : primary == null ? List.of(server) : List.of(server, primary.withDefaultsFrom(server))) {
            try (ServerConnection connection = ServerConnection.connect(url)) {
                action.accept(connection);
            } catch (WalNotifyException e) {
                LOG.debug("The slot cannot be checked", e);
            }
        }
    }

    private static void dropIfOfNoUse(SlotName slot, ServerConnection connection) {
        if (connection
                .slot(slot)
                .filter(found ->
                        found.usable() && found.invalidation() != null && !(found.synced() && connection.isStandby()))
                .isPresent()) {
            LOG.warn("Slot {} on {} has been invalidated, so it is made again", slot.quoted(), connection.url());
            connection.dropSlot(slot);
        }
        if (connection.slot(slot).isEmpty()) {
            new HistoryMark(connection, slot).drop();
        }
    }

    /** The primary comes last, so it is its clock that counts. */
    @Override
    public Coverage cover(DatabaseUrl server, boolean asLeft) {
        SlotName slot = requireNonNull(name);
        List<Duration> reaches = new ArrayList<>();
        AtomicReference<@Nullable Duration> clockAhead = new AtomicReference<>();
        onEach(server, connection -> {
            clockAhead.set(
                    connection.hasReplicationOrigins() ? null : Duration.between(connection.now(), Instant.now()));
            if (connection
                    .slot(slot)
                    .filter(found -> found.holder() != 0 && !(found.synced() && connection.isStandby()))
                    .isPresent()) {
                HistoryMark mark = new HistoryMark(connection, slot);
                Duration reach = asLeft ? mark.reach() : Duration.ZERO;
                reaches.add(reach);
                mark.write(reach, history);
            }
        });
        return new Coverage(reaches.stream().min(Comparator.naturalOrder()).orElse(Duration.ZERO), clockAhead.get());
    }

    @Override
    public Lsn quietUntil(Position last) {
        NotificationStream open = stream;
        return open == null ? last.lsn() : open.quietUntil(last);
    }

    @Override
    public List<Event> poll(Duration timeout) throws InterruptedException {
        return requireNonNull(stream).poll(timeout);
    }

    @Override
    public void confirm(Position stored) {
        requireNonNull(stream).confirm(stored);
    }

    @Override
    public Condition condition() {
        NotificationStream open = stream;
        return open == null
                ? new Condition(
                        new StreamStatus(false, 0, 0, Duration.ZERO, Duration.ZERO),
                        Optional.empty(),
                        Optional.empty(),
                        false,
                        Duration.ZERO)
                : new Condition(
                        open.status(),
                        open.waitingFor(),
                        open.serverStartTime(),
                        open.hasCreatedSlot(),
                        open.decodingDelay());
    }

    @Override
    public void close() {
        NotificationStream open = stream;
        stream = null;
        if (open != null) {
            open.close();
        }
    }
}
