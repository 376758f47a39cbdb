package io.walnotify.gateway.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.gateway.protocol.Encoding;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.sql.Command.Change;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ScriptTest {
    private static final Dialect STANDARD = new Dialect(Encoding.UTF8, Encoding.UTF8, true);

    /** Each is one statement, whatever it seems to hold. */
    private static final List<String> DECOYS = List.of(
            "SELECT '; LISTEN x; '''",
            "SELECT '\\'",
            "SELECT E'\\'; LISTEN x; '",
            "SELECT e'a' -- ;\n '\\'; LISTEN x; '",
            "SELECT $a$; $$; LISTEN x; $A$ $a$, a$$, $1",
            "SELECT 1 AS \"; \"\"LISTEN x\", U&\";\", U&';', B'', x'', N';'",
            "SELECT /* /* */ ; LISTEN x; */ 1 -- ; LISTEN x\n",
            "CREATE RULE r AS ON INSERT TO t DO (NOTIFY a; NOTIFY b)",
            "CREATE OR REPLACE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN a THEN 1 END; SELECT 1 end; END",
            "CREATE PROCEDURE p() BEGIN ATOMIC END",
            "SELECT begin atomic FROM t",
            "CREATE VIEW v AS SELECT pg_listening_channels()",
            "SELECT other.pg_listening_channels(), pg_listening_channels(1)",
            "DO $$BEGIN LISTEN x; PERFORM 1; END$$",
            "DO $$BEGIN LISTEN x; END$$ LANGUAGE other",
            "LISTEN *",
            "LISTEN a.b",
            "LISTEN 'x'");

    @Test
    void onlyRealStatementsAreFoundAndEachAtItsIndex() {
        Random random = new Random(1);
        for (int run = 0; run < 1000; run++) {
            StringBuilder sql = new StringBuilder();
            List<String> expected = new ArrayList<>();
            int count = random.nextInt(6);
            for (int i = 0; i < count; i++) {
                boolean real = random.nextInt(3) == 0;
                sql.append(real ? "LISTEN c" + i : DECOYS.get(random.nextInt(DECOYS.size())));
                sql.append(random.nextBoolean() ? ";" : " ; /**/ ;\n");
                if (real) {
                    expected.add(i + ": LISTEN c" + i);
                }
            }

            Script script = parse(sql.toString());

            assertThat(script.count()).as("%s", sql).isEqualTo(count);
            assertThat(script.steps())
                    .map(step -> step.index() + ": "
                            + sql.substring(step.span().start(), step.span().end()))
                    .isEqualTo(expected);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            OrdÉrs                   | ordÉrs
            "A""b"                   | A"b
            U&"\\0061\\+01F600\\\\"  | a😀\\
            u&"\\D83D\\DE00"         | 😀
            U&"!0061!!" UESCAPE '!'  | a!
            U&"\\0061" UESCAPE E'\\\\' | a
            U&"#0061" UESCAPE $x$#$x$  | a
            """)
    void aChannelHasTheNameThatTheServerGivesIt(String written, String channel) {
        assertThat(changesOf(parse("LISTEN " + written))).containsExactly(new Change(true, channel));
    }

    @Test
    void aNameIsCutToSixtyThreeBytesOfTheServersEncoding() {
        byte[] text = ("LISTEN " + "é".repeat(70)).getBytes(UTF_8);
        Dialect latin = new Dialect(Encoding.UTF8, Encoding.named("LATIN1"), true);

        assertThat(changesOf(Script.parse(text, 0, text.length, STANDARD, Script.Purpose.RELAY, bytes -> {})))
                .containsExactly(new Change(true, "é".repeat(31)));
        assertThat(changesOf(Script.parse(text, 0, text.length, latin, Script.Purpose.RELAY, bytes -> {})))
                .containsExactly(new Change(true, "é".repeat(63)));
    }

    @Test
    void aBackslashEscapesAQuoteOnlyWithoutStandardConformingStrings() {
        byte[] text = "SELECT '\\'; LISTEN x; --'".getBytes(UTF_8);
        Dialect old = new Dialect(Encoding.UTF8, Encoding.UTF8, false);

        assertThat(Script.parse(text, 0, text.length, STANDARD, Script.Purpose.RELAY, bytes -> {})
                        .count())
                .isEqualTo(2);
        assertThat(Script.parse(text, 0, text.length, old, Script.Purpose.RELAY, bytes -> {})
                        .count())
                .isOne();
    }

    @Test
    void aTextWithTooMuchToRememberIsRefused() {
        int tooMany = StatementLimit.LIMIT + 1;
        assertThat(parse("END;".repeat(StatementLimit.LIMIT) + "SELECT 1").count())
                .isEqualTo(tooMany);
        for (String sql : List.of(
                "END;".repeat(tooMany),
                "DO $$BEGIN " + "LISTEN a;".repeat(tooMany) + "END$$",
                "SELECT " + "pg_listening_channels(),".repeat(tooMany))) {
            assertThatThrownBy(() -> parse(sql)).isInstanceOf(Refusal.class).hasMessageContaining("at most 100000");
        }
    }

    /** The text lies amid other bytes, as in a Parse, and they must make no difference. */
    @ParameterizedTest
    @ValueSource(strings = {"UTF8", "SJIS", "GB18030", "EUC_TW", "LATIN1", "MULE_INTERNAL"})
    void garbageCutAnywhereGivesStepsThatCanBeRewritten(String encoding) {
        String[] parts =
                ("LISTEN |LISTEN a;|UNLISTEN |DO |DO $$BEGIN |END|END$$;|ROLLBACK TO |RELEASE|SAVEPOINT |EXECUTE "
                                + "|SELECT |pg_listening_channels()|LANGUAGE |plpgsql| UESCAPE |CREATE FUNCTION |BEGIN ATOMIC "
                                + "|;|;|'|\"|U&\"|U&|E'|$|$$|\\|\\+|0061|--|\n|/*|*/|(|)|*|.| |a|Ã|©|ð|\u008e|ÿ")
                        .split("\\|", -1);
        Random random = new Random(encoding.hashCode());
        int found = 0;
        for (int run = 0; run < 3000; run++) {
            String sql =
                    random.ints(12, 0, parts.length).mapToObj(i -> parts[i]).collect(Collectors.joining());
            byte[] text = sql.getBytes(ISO_8859_1);
            int end = random.nextInt(text.length + 1);
            Dialect dialect = new Dialect(Encoding.named(encoding), Encoding.UTF8, random.nextBoolean());

            Script script = Script.parse(text, 0, end, dialect, Script.Purpose.RELAY, bytes -> {});

            assertThat(script)
                    .as(sql)
                    .isEqualTo(
                            Script.parse(Arrays.copyOf(text, end), 0, end, dialect, Script.Purpose.RELAY, bytes -> {}));
            Rewrite rewrite = new Rewrite(text, 0, dialect.client());
            for (Script.Step step : script.steps()) {
                assertThat(step.span().end()).isBetween(step.span().start() + 1, end);
                if (step.command() instanceof Command.Subscribe subscribe) {
                    subscribe.keywords().forEach(at -> rewrite.replace(new Command.Span(at, at + 6), "LISTEN"));
                    found++;
                }
            }
            assertThat(rewrite.result()).as(sql).isEqualTo(text);
        }
        assertThat(found).isGreaterThan(20);
    }

    private static List<Change> changesOf(Script script) {
        return ((Command.Subscribe) script.steps().get(0).command()).changes();
    }

    private static Script parse(String sql) {
        byte[] text = sql.getBytes(UTF_8);
        return Script.parse(text, 0, text.length, STANDARD, Script.Purpose.RELAY, bytes -> {});
    }
}
