package io.walnotify.replay;

import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.Server;
import io.walnotify.reader.WalMessage;
import io.walnotify.reader.WalStream;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;

/**
 * One connection's worth of reading, on the stream's thread: read, wait until visible, replay, hand over.
 *
 * <p>The thread waits in three places: for the socket, for a transaction to become visible, and for room in the
 * mailbox. In each it calls {@link #attend} every few dozen milliseconds. That keeps the walsender answered, and
 * notices a shutdown on the side connection. Ending the session then is what lets the server stop, since a walsender
 * whose client is not reading waits for it without end.
 */
final class Session {
    private static final Duration SILENCE_LIMIT = Duration.ofSeconds(10);

    private final Source source;
    private final Mailbox mailbox;
    private final Gauges gauges;
    private final WalStream wal;
    private final boolean startedOnStandby;
    private final Replayer replayer;
    private final Visibility visibility;
    private final List<Event> ready = new ArrayList<>();

    private final Every statusDue = new Every(WalStream.READ_TIMEOUT);
    private final Every progressDue = new Every(Duration.ofMillis(200));
    private final Every pulseDue = new Every(Duration.ofSeconds(1));
    private final Every livenessDue = new Every(Duration.ofSeconds(1));
    private Lsn confirmed = Lsn.ZERO;
    private int suspicions;

    Session(Source source, Mailbox mailbox, Gauges gauges) {
        this.source = source;
        this.mailbox = mailbox;
        this.gauges = gauges;

        Source.Started started = source.start(mailbox.offered());
        wal = started.wal();
        startedOnStandby = started.onStandby();
        replayer = new Replayer(started.position(), started.timelines(), Clock.systemUTC(), ready::add);
        visibility = new Visibility(
                source.server(), started, source.standbys(started.position().systemId()), gauges);
        ready.add(new Progress(started.position()));
    }

    /** Runs until it fails, or is cancelled by the closing of the mailbox. */
    void run() throws InterruptedException {
        gauges.connected();
        try (visibility) {
            visibility.awaitStart(ready.get(0).position(), this::attend);
            while (true) {
                handOver();
                attend();
                stream();
            }
        }
    }

    private void stream() throws InterruptedException {
        List<WalMessage> messages = wal.read();
        if (messages.isEmpty()) {
            gauges.commitInHand(null);
        }
        replay(messages);
        requireLiveStream();
    }

    private void replay(List<WalMessage> messages) throws InterruptedException {
        boolean onlyKeepalives = messages.stream().allMatch(WalMessage.Keepalive.class::isInstance);
        boolean reportProgress = replayer.hasProgress() && progressDue.now();
        if (!onlyKeepalives || reportProgress) {
            replayer.follow(visibility.timelines());
        }
        for (WalMessage message : messages) {
            if (message instanceof WalMessage.Begin begin) {
                gauges.commitInHand(begin.commitTime());
            } else if (message instanceof WalMessage.Message record && record.transactional()) {
                awaitVisible(replayer.transaction());
            }
            replayer.accept(message);
        }
        if (reportProgress) {
            replayer.reportProgress();
        }
    }

    private void awaitVisible(WalMessage.Begin transaction) throws InterruptedException {
        if (!visibility.isKnown(transaction)) {
            handOver();
            visibility.await(transaction, this::attend);
        }
    }

    private void handOver() throws InterruptedException {
        while (!ready.isEmpty()) {
            if (mailbox.offer(ready, WalStream.READ_TIMEOUT)) {
                ready.clear();
            } else {
                attend();
            }
        }
    }

    private void attend() {
        if (mailbox.isClosed()) {
            confirm();
            throw new CancellationException();
        }
        if (!statusDue.now()) {
            return;
        }
        boolean pulse = pulseDue.now();
        if (pulse) {
            Server.Pulse server = source.server().pulse();
            source.requireNotSynchronous(server);
            gauges.walEnd(server.walEnd());
            visibility.expire();
            confirm();
        }
        // Only a standby's walsender needs waking. One that waits for synchronized_standby_slots logs each time.
        if (pulse || startedOnStandby) {
            wal.sendStatus(pulse);
        }
    }

    private void confirm() {
        Position offered = mailbox.offered();
        Lsn stored = source.temporary() && offered != null ? offered.lsn() : mailbox.confirmed();
        if (stored.isAfter(confirmed)) {
            wal.confirm(stored);
            confirmed = stored;
        }
    }

    /** A walsender that works through a large transaction is silent too, so silence alone does not prove a dead link. */
    private void requireLiveStream() {
        if (wal.silence().compareTo(SILENCE_LIMIT) < 0) {
            suspicions = 0;
        } else if (livenessDue.now()) {
            suspicions = source.server().isBusy(source.walsenderPid()) ? 0 : suspicions + 1;
            if (suspicions == 3) {
                throw new WalNotifyException(
                        Kind.UNAVAILABLE,
                        "The stream from " + source.server().url() + " has been silent for "
                                + wal.silence().toSeconds() + " s.");
            }
        }
    }
}
