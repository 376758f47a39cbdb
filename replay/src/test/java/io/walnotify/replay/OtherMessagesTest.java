package io.walnotify.replay;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.OtherMessages;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.Provenance;
import io.walnotify.Seeds;
import io.walnotify.WalNotifyException;
import io.walnotify.reader.WalMessage;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Random logs in which two thirds of the records are other programs', and half of those have a prefix that is delivered. */
class OtherMessagesTest {
    private static final Provenance START = Provenance.start(5, RandomLog.START);
    private static final Position LOG_START =
            new Position(9, 1, RandomLog.START, 0, START, new OtherMessages(START, 0));

    @Test
    void eachMessageUnderThePrefixIsDeliveredOnceWithAnIdOfItsOwn() {
        Seeds.check(300, random -> {
            RandomLog log = new RandomLog(random);
            List<Event> events = resume(LOG_START, LOG_START.lsn(), log);
            long written = sent(log, LOG_START.lsn())
                    .filter(message -> message instanceof WalMessage.OtherMessage other && other.prefix() != null)
                    .count();

            assertThat(events).filteredOn(OtherMessagesTest::isOther).hasSize((int) written);
            assertThat(events)
                    .filteredOn(event -> !(event instanceof Progress))
                    .extracting("id")
                    .doesNotHaveDuplicates();
            for (int i = 1; i < events.size(); i++) {
                assertThat(events.get(i).position().isAfter(events.get(i - 1).position()))
                        .isTrue();
            }
        });
    }

    @Test
    void notificationsHaveTheIdsAndPositionsThatEveryOtherReaderGivesThem() {
        Seeds.check(300, random -> {
            RandomLog log = new RandomLog(random);

            assertThat(notifications(resume(LOG_START, LOG_START.lsn(), log)))
                    .usingRecursiveComparison()
                    .ignoringFields("position.others")
                    .isEqualTo(notifications(resume(withoutOthers(LOG_START), LOG_START.lsn(), log)));
        });
    }

    @Test
    void everyPositionGoesOnExactlyWhereverTheSlotStandsAndAfterThePrefixesAreTakenAway() {
        Seeds.check(200, random -> {
            RandomLog log = new RandomLog(random);
            List<Event> all = resume(LOG_START, LOG_START.lsn(), log);
            for (int i = 0; i < all.size(); i++) {
                Lsn slot = random.nextInt(4) == 0
                        ? LOG_START.lsn()
                        : all.get(random.nextInt(i + 1)).position().lsn();
                Position stored = Position.decode(all.get(i).position().encode());
                List<Event> rest = all.subList(i + 1, all.size());

                assertThat(resume(stored, slot, log)).as("after %s", stored).isEqualTo(rest);
                assertThat(notifications(resume(withoutOthers(stored), slot, log)))
                        .map(Notification::id)
                        .isEqualTo(notifications(rest).stream()
                                .map(Notification::id)
                                .toList());
            }
        });
    }

    @Test
    void afterARestoreAPositionIsRefusedUnlessTheSameWasDeliveredBeforeIt() {
        Seeds.check(300, random -> {
            long shared = random.nextLong();
            int kept = random.nextInt(20);
            RandomLog restored = new RandomLog(new Random(shared), kept, new Random(random.nextLong()));
            List<Event> delivered = resume(
                    LOG_START, LOG_START.lsn(), new RandomLog(new Random(shared), kept, new Random(random.nextLong())));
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
                    continue;
                }
                Predicate<Event> ordered = event -> event.position().insideTransaction();
                assertThat(received)
                        .filteredOn(ordered)
                        .isEqualTo(owed.stream().filter(ordered).toList());
            }
        });
    }

    private static boolean isOther(Event event) {
        return event instanceof Notification sent && sent.channel().equals("outbox");
    }

    private static List<Notification> notifications(List<Event> events) {
        return events.stream()
                .filter(event -> event instanceof Notification && !isOther(event))
                .map(Notification.class::cast)
                .toList();
    }

    private static Position withoutOthers(Position position) {
        return new Position(
                position.systemId(), position.timeline(), position.lsn(), position.ordinal(), position.provenance());
    }

    private static Stream<WalMessage> sent(RandomLog log, Lsn from) {
        return log.sentFrom(from).stream().map(message -> {
            if (message instanceof WalMessage.Message record) {
                int whose = Math.floorMod(
                        Arrays.hashCode(record.content()) + record.lsn().hashCode(), 3);
                return whose == 0 ? record : new WalMessage.OtherMessage(whose == 1 ? "outbox" : null, record);
            }
            return message;
        });
    }

    private static List<Event> resume(Position stored, Lsn slot, RandomLog log) {
        List<WalMessage> sent = sent(log, slot.max(ResumeCheck.startOf(stored)))
                .filter(message -> stored.others() != null || !(message instanceof WalMessage.OtherMessage))
                .toList();
        return ResumeCheckTest.resume(stored, slot, sent, log.end());
    }
}
