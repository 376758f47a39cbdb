package io.walnotify.gateway.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.gateway.protocol.Encoding;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ParserTest {
    private static final Dialect DIALECT = new Dialect(Encoding.UTF8, Encoding.UTF8, true);
    private static final List<String> PIECES = List.of(
            "select",
            "set",
            "reset",
            "show",
            "notify",
            "all",
            "to",
            "as",
            "local",
            "time zone",
            "default",
            "pg_notify",
            "walnotify",
            "now",
            "a",
            "\"\"",
            "1",
            "999999999999",
            "$",
            "$1",
            "'x'",
            "E'\\",
            "E'\\''",
            "$$",
            "'",
            "(",
            ")",
            ",",
            ".",
            "+",
            "-",
            "=",
            "::text",
            ";",
            "\n",
            "é");

    @Test
    void aPayloadKeepsItsValueInEveryQuoting() {
        Random random = new Random(1);
        for (int i = 0; i < 2000; i++) {
            String payload = random.ints(random.nextInt(8), 0, 9)
                    .mapToObj(at -> "'\\\"\n;é-n ".substring(at, at + 1))
                    .collect(Collectors.joining());
            String doubled = payload.replace("'", "''");
            for (String literal : List.of(
                    "'" + doubled + "'",
                    "e'" + doubled.replace("\\", "\\\\").replace("\n", "\\n") + "'",
                    "$q$" + payload + "$q$")) {
                assertThat(parse("NOTIFY C, " + literal))
                        .as(literal)
                        .containsExactly(new Command.Notify(
                                "c", payload, new Command.Span(0, 8), ("NOTIFY C, " + literal).getBytes(UTF_8).length));
            }
        }
    }

    @Test
    void anyTextIsEitherReadOrLeftToAServer() {
        Random random = new Random(2);
        long read = Stream.generate(() -> random.ints(1 + random.nextInt(6), 0, PIECES.size())
                        .mapToObj(PIECES::get)
                        .collect(Collectors.joining(" ")))
                .limit(50_000)
                .filter(sql -> parse(sql) != null)
                .count();
        assertThat(read).isBetween(100L, 10_000L);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT 1 2",
                "SELECT 1234567890",
                "SELECT 1.5",
                "NOTIFY a.b",
                "NOTIFY c, 'a'\n'b'",
                "SELECT pg_notify('c')",
                "SELECT 'a'::int",
                "SET a"
            })
    void nearMissesAreLeftToAServer(String sql) {
        assertThat(parse(sql)).isNull();
    }

    private static List<Command.Local> parse(String sql) {
        byte[] text = sql.getBytes(UTF_8);
        return Script.parse(text, 0, text.length, DIALECT, Script.Purpose.ANSWER, bytes -> {})
                .answerable();
    }
}
