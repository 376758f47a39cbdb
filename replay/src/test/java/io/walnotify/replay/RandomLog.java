package io.walnotify.replay;

import io.walnotify.Lsn;
import io.walnotify.reader.NotifyData;
import io.walnotify.reader.WalMessage;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;

/**
 * A random WAL, and what a walsender sends of it. Its records often touch, so that a commit starts just where another
 * commit or an unordered message ends.
 */
final class RandomLog {
    static final Lsn START = new Lsn(Long.MAX_VALUE - 200);

    /** Messages that the server sends if the stream starts at or before {@code start}. */
    private record Entry(Lsn start, List<WalMessage> messages) {}

    private final List<Entry> entries = new ArrayList<>();
    private final List<String> expected = new ArrayList<>();
    private Lsn end = START;

    RandomLog(Random random) {
        this(random, 0, random);
    }

    /** Two logs with equal seeds for their first entries are as a server's before and after a restore. */
    RandomLog(Random first, int count, Random rest) {
        for (int i = 0; i < 20; i++) {
            Random random = i < count ? first : rest;
            Lsn start = end;
            end = new Lsn(start.value() + 8 * random.nextInt(1, 6));
            switch (random.nextInt(6)) {
                case 0 -> entries.add(new Entry(start, List.of(record(random, false, new HashSet<>()))));
                // Keepalives also come while the server reads its way up to the start.
                case 1 -> entries.add(new Entry(new Lsn(-1), List.of(new WalMessage.Keepalive(end, false))));
                case 2 -> entries.add(new Entry(start, List.of()));
                default -> entries.add(new Entry(start, transaction(random, start)));
            }
        }
    }

    Lsn end() {
        return end;
    }

    List<WalMessage> sentFrom(Lsn start) {
        return entries.stream()
                .filter(each -> !start.isAfter(each.start()))
                .flatMap(each -> each.messages().stream())
                .toList();
    }

    /** What a receiver must get, in order: a payload, or the kind of any other event. */
    List<String> expected() {
        return expected;
    }

    private List<WalMessage> transaction(Random random, Lsn commit) {
        List<WalMessage> messages = new ArrayList<>();
        Set<String> seen = new HashSet<>();
        messages.add(new WalMessage.Begin(
                commit, Instant.ofEpochSecond(random.nextInt(Integer.MAX_VALUE)), random.nextInt()));
        for (int left = random.nextInt(8); left > 0; left--) {
            messages.add(random.nextInt(8) == 0 ? new WalMessage.Keepalive(end, true) : record(random, true, seen));
        }
        messages.add(new WalMessage.Commit(end));
        return messages;
    }

    private WalMessage record(Random random, boolean transactional, Set<String> seen) {
        int kind = random.nextInt(10);
        boolean malformed = kind == 0;
        boolean gap = kind == 1;
        boolean foldable = kind != 2;
        String key = kind == 3 || kind == 4 ? "k" : null;
        String payload = "p" + random.nextInt(3);
        if (malformed || gap) {
            expected.add(gap ? "Gap" : "Rejection");
        } else if (!foldable || key != null || seen.add(payload)) {
            expected.add(payload);
        }
        byte[] content = malformed
                ? new byte[] {9, (byte) random.nextInt(), (byte) random.nextInt()}
                : new NotifyData(transactional ? 7 : random.nextInt(), "c", payload, key, Map.of(), foldable, gap)
                        .encode();
        Lsn lsn = transactional ? new Lsn(end.value() - random.nextInt(8, 500)) : end;
        return new WalMessage.Message(transactional, lsn, content, content.length);
    }
}
