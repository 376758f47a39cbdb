package io.walnotify.hub.channels;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ChannelPatternTest {
    private static final List<String> LETTERS = List.of("a", "b", "😀");
    private static final List<String> TOKENS = List.of("a", "b", "😀", "*", "*", "?", "\\a");

    /** Every name of up to six letters. */
    private static final List<String> NAMES = Stream.iterate(
                    List.of(""),
                    shorter -> shorter.stream()
                            .flatMap(name -> LETTERS.stream().map(name::concat))
                            .toList())
            .limit(7)
            .flatMap(List::stream)
            .toList();

    private final Random random = new Random(1);

    private String anyPattern(int most) {
        return random.ints(random.nextInt(most + 1), 0, TOKENS.size())
                .mapToObj(TOKENS::get)
                .collect(Collectors.joining());
    }

    private static Set<String> matchedByRegex(String pattern) {
        return NAMES.stream()
                .filter(Pattern.compile(
                                pattern.replace("\\", "").replace("*", ".*").replace('?', '.'))
                        .asMatchPredicate())
                .collect(Collectors.toSet());
    }

    @Test
    void itAgreesWithARegularExpression() {
        for (int i = 0; i < 300; i++) {
            String text = anyPattern(6);
            assertThat(NAMES.stream().filter(new ChannelPattern(text)::matches).collect(Collectors.toSet()))
                    .as(text)
                    .isEqualTo(matchedByRegex(text));
        }
    }

    @Test
    void overlapIsExactAndCoverNeverClaimsTooMuch() {
        int covered = 0;
        for (int i = 0; i < 1000; i++) {
            ChannelPattern one = new ChannelPattern(anyPattern(3));
            ChannelPattern other = new ChannelPattern(anyPattern(3));
            Set<String> ofOne = matchedByRegex(one.text());
            Set<String> ofOther = matchedByRegex(other.text());
            assertThat(one.overlaps(other))
                    .as("%s and %s", one.text(), other.text())
                    .isNotEqualTo(Collections.disjoint(ofOne, ofOther));
            assertThat(!one.covers(other) || ofOne.containsAll(ofOther))
                    .as("%s over %s", one.text(), other.text())
                    .isTrue();
            covered += one.covers(other) ? 1 : 0;
        }
        assertThat(covered).isGreaterThan(50);
    }

    @Test
    void anIndexFindsWhatEachPatternWould() {
        Map<String, ChannelPattern> present = new HashMap<>();
        PatternIndex<String> index = new PatternIndex<>();
        for (int i = 0; i < 2000; i++) {
            ChannelPattern pattern = new ChannelPattern(anyPattern(3));
            if (present.remove(pattern.text()) != null) {
                index.remove(pattern);
            } else {
                present.put(pattern.text(), pattern);
                index.put(pattern, pattern.text());
            }
            String name = NAMES.get(random.nextInt(100));
            assertThat(Set.copyOf(index.matching(name)))
                    .isEqualTo(present.values().stream()
                            .filter(each -> each.matches(name))
                            .map(ChannelPattern::text)
                            .collect(Collectors.toSet()));
        }
    }

    /** A matcher that went back would not end on these. */
    @Test
    void theLongestPatternsWork() {
        ChannelPattern stars = new ChannelPattern("*a".repeat(31) + "b");
        assertThat(stars.matches("a".repeat(10_000))).isFalse();
        assertThat(stars.matches("a".repeat(10_000) + "b")).isTrue();
        assertThat(new ChannelPattern("?".repeat(63)).overlaps(new ChannelPattern("a*")))
                .isTrue();
        assertThat(new ChannelPattern("a".repeat(62) + "*").matches("a".repeat(70)))
                .isTrue();
        assertThatThrownBy(() -> new ChannelPattern("a".repeat(64))).hasMessageContaining("63");
    }
}
