package io.walnotify.replay;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.DatabaseUrl;
import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.Provenance;
import io.walnotify.Seeds;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.reader.Timelines;
import io.walnotify.reader.WalMessage;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class ResumeCheckTest {
    private static final Position LOG_START =
            new Position(9, 1, RandomLog.START, 0, Provenance.start(5, RandomLog.START));

    static ResumeCheck check(Position stored, Lsn slot) {
        return new ResumeCheck(
                stored,
                slot,
                new ContinuityCheck(new SlotName("s"), DatabaseUrl.parse("postgresql://reader@server/app")));
    }

    @Test
    void inTheSameWalEveryPositionGoesOnExactlyWhereverTheSlotStands() {
        Seeds.check(300, random -> {
            RandomLog log = new RandomLog(random);
            List<Event> all = resume(LOG_START, LOG_START.lsn(), log);
            for (int i = 0; i < all.size(); i++) {
                Lsn slot = random.nextInt(4) == 0
                        ? LOG_START.lsn()
                        : all.get(random.nextInt(i + 1)).position().lsn();
                Position stored = Position.decode(all.get(i).position().encode());

                assertThat(resume(stored, slot, log)).as("after %s", stored).isEqualTo(all.subList(i + 1, all.size()));
            }
        });
    }

    @Test
    void afterARestoreAPositionIsRefusedUnlessTheSameWasDeliveredBeforeIt() {
        AtomicInteger refusals = new AtomicInteger();
        Seeds.check(300, random -> {
            long shared = random.nextLong();
            int kept = random.nextInt(20);
            RandomLog lost = new RandomLog(new Random(shared), kept, new Random(random.nextLong()));
            RandomLog restored = new RandomLog(new Random(shared), kept, new Random(random.nextLong()));
            List<Event> delivered = resume(LOG_START, LOG_START.lsn(), lost);
            List<Event> owed = resume(LOG_START, LOG_START.lsn(), restored);
            for (int i = 0;
                    i < delivered.size()
                            && restored.end()
                                    .isAfter(delivered.get(i).position().lsn());
                    i++) {
                List<Event> received = new ArrayList<>(delivered.subList(0, i + 1));
                try {
                    received.addAll(resume(delivered.get(i).position(), LOG_START.lsn(), restored));
                } catch (WalNotifyException e) {
                    assertThat(e.kind()).isEqualTo(WalNotifyException.Kind.GAP);
                    refusals.incrementAndGet();
                    continue;
                }
                assertThat(ordered(received)).isEqualTo(ordered(owed));
            }
        });
        assertThat(refusals).hasValueGreaterThan(300);
    }

    @Test
    void aPositionOfUnknownProvenanceInsideATransactionGoesOn() {
        Position stored = new Position(9, 1, new Lsn(1000), 1, Provenance.start(5, new Lsn(1000)));
        List<WalMessage> transaction = FakeStream.transaction(1000, 50, "a");

        assertThat(check(stored, new Lsn(500)).skip(transaction)).isEqualTo(transaction);
    }

    private static List<Event> ordered(List<Event> events) {
        return events.stream()
                .filter(event -> event.position().insideTransaction())
                .toList();
    }

    private static List<Event> resume(Position stored, Lsn slot, RandomLog log) {
        return resume(stored, slot, log.sentFrom(slot.max(ResumeCheck.startOf(stored))), log.end());
    }

    static List<Event> resume(Position stored, Lsn slot, List<WalMessage> messages, Lsn end) {
        List<Event> events = new ArrayList<>();
        ResumeCheck check = check(stored, slot);
        Replayer replayer =
                new Replayer(stored, Timelines.FIRST, Clock.fixed(Instant.EPOCH, ZoneOffset.UTC), events::add);
        List<WalMessage> sent = new ArrayList<>(messages);
        sent.add(new WalMessage.Keepalive(end, false));
        for (WalMessage message : check.skip(sent)) {
            replayer.accept(message);
            if (message instanceof WalMessage.Keepalive) {
                replayer.reportProgress();
            }
        }
        assertThat(check.isDone()).isTrue();
        return events;
    }
}
