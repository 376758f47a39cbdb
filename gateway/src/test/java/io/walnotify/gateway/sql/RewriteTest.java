package io.walnotify.gateway.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.gateway.protocol.Encoding;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RewriteTest {
    private static final String NAME = "statement\0";

    @Test
    void everyCharacterOfTheNewTextLeadsBackToItsPlaceInTheOld() {
        Random random = new Random(1);
        for (int run = 0; run < 500; run++) {
            StringBuilder before = new StringBuilder();
            StringBuilder after = new StringBuilder();
            Map<Command.Span, String> replacements = new LinkedHashMap<>();
            List<Integer> origins = new ArrayList<>();
            for (int parts = random.nextInt(8); parts > 0; parts--) {
                String part =
                        List.of("a", "é", "表", "😀").get(random.nextInt(4)).repeat(1 + random.nextInt(3));
                int position = 1 + before.codePointCount(0, before.length());
                int start = bytes(before).length;
                before.append(part);
                if (random.nextBoolean()) {
                    String replacement = "r".repeat(1 + random.nextInt(5));
                    replacements.put(new Command.Span(start, bytes(before).length), replacement);
                    after.append(replacement);
                    origins.addAll(Collections.nCopies(replacement.length(), position));
                } else {
                    after.append(part);
                    IntStream.range(0, part.codePointCount(0, part.length())).forEach(i -> origins.add(position + i));
                }
            }
            // An error "at end of input" points past the last character.
            origins.add(1 + before.codePointCount(0, before.length()));

            Rewrite rewrite = new Rewrite(bytes(before), NAME.length(), Encoding.UTF8);
            replacements.forEach(rewrite::replace);

            assertThat(rewrite.result()).isEqualTo(bytes(after)).hasSize(rewrite.length());
            assertThat(IntStream.rangeClosed(1, origins.size()).map(rewrite.positions()::original))
                    .isEqualTo(origins);
        }
    }

    private static byte[] bytes(CharSequence sql) {
        return (NAME + sql).getBytes(UTF_8);
    }
}
