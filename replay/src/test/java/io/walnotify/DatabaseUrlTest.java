package io.walnotify;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.walnotify.WalNotifyException.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DatabaseUrlTest {
    private static final Map<String, String> ENVIRONMENT = Map.of(
            "PGHOST",
            "envhost",
            "PGPORT",
            "6000",
            "PGDATABASE",
            "envdb",
            "PGUSER",
            "envuser",
            "PGPASSWORD",
            "envpass",
            "PGSSLMODE",
            "require");

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            postgresql://db/app                  | postgresql://db:5432/app
            postgres://db:6432/app               | postgresql://db:6432/app
            jdbc:postgresql://db:6432/app?ssl    | postgresql://db:6432/app
            postgresql://ann@db                  | postgresql://db:5432/ann
            postgresql:///app                    | postgresql://localhost:5432/app
            postgresql://a,b:5433/app            | postgresql://a:5432,b:5433/app
            postgresql:///app?host=a,b&port=1,2  | postgresql://a:1,b:2/app
            postgresql://[::1]:5433,[fe80::2]/x  | postgresql://[::1]:5433,[fe80::2]:5432/x
            postgresql:///app?host=::1           | postgresql://[::1]:5432/app
            postgresql://db/my%20app%2F1         | postgresql://db:5432/my%20app%2F1
            """)
    void findsHostsAndDatabase(String url, String shown) {
        assertThat(DatabaseUrl.parse(url)).hasToString(shown);
    }

    @Test
    void aPlusIsASpaceOnlyInTheJdbcForm() {
        assertThat(DatabaseUrl.parse("postgresql://ann:a+b%40:c@db/app").property("password"))
                .hasValue("a+b@:c");
        assertThat(DatabaseUrl.parse("jdbc:postgresql://db/app?password=a+b%2B").property("password"))
                .hasValue("a b+");
    }

    @Test
    void libpqParametersGetTheDriversNames() {
        DatabaseUrl url = DatabaseUrl.parse("postgresql://db/app?application_name=x&target_session_attrs=standby");

        assertThat(url.property("ApplicationName")).hasValue("x");
        assertThat(url.property("targetServerType")).hasValue("secondary");
    }

    @Test
    void theEnvironmentFillsWhatTheUrlLeavesOut() {
        DatabaseUrl url = DatabaseUrl.parse("postgresql://", ENVIRONMENT);

        assertThat(url).hasToString("postgresql://envhost:6000/envdb");
        assertThat(url.user()).isEqualTo("envuser");
        assertThat(url.property("password")).hasValue("envpass");
        assertThat(url.property("sslmode")).hasValue("require");
    }

    @Test
    void aPortAloneLeavesTheHostToTheEnvironmentOrAParameter() {
        assertThat(DatabaseUrl.parse("postgresql://:5433/app", ENVIRONMENT))
                .hasToString("postgresql://envhost:5433/app");
        assertThat(DatabaseUrl.parse("postgresql://:5433/app?host=db")).hasToString("postgresql://db:5433/app");
    }

    @Test
    void theUrlWinsOverTheEnvironment() {
        DatabaseUrl url = DatabaseUrl.parse("postgresql://ann:pw@db:1/app?sslmode=disable", ENVIRONMENT);

        assertThat(url).hasToString("postgresql://db:1/app");
        assertThat(url.user()).isEqualTo("ann");
        assertThat(url.property("password")).hasValue("pw");
        assertThat(url.property("sslmode")).hasValue("disable");
    }

    @Test
    void theTlsSettingsGoWithALentPassword() {
        DatabaseUrl main = DatabaseUrl.parse("postgresql://ann:pw@db/app?sslmode=verify-full&sslrootcert=ca.pem");
        DatabaseUrl plain = DatabaseUrl.parse("postgresql://standby").withDefaultsFrom(main);
        DatabaseUrl own =
                DatabaseUrl.parse("postgresql://standby?sslmode=require").withDefaultsFrom(main);

        assertThat(plain.property("sslmode")).hasValue("verify-full");
        assertThat(plain.property("sslrootcert")).hasValue("ca.pem");
        assertThat(own.property("sslmode")).hasValue("require");
    }

    @Test
    void aPasswordIsLentOnlyToTheSameRole() {
        DatabaseUrl main = DatabaseUrl.parse("postgresql://ann:pw@db/app");
        DatabaseUrl sameRole = DatabaseUrl.parse("postgresql://standby").withDefaultsFrom(main);
        DatabaseUrl otherRole = DatabaseUrl.parse("postgresql://bob@standby").withDefaultsFrom(main);

        assertThat(sameRole).hasToString("postgresql://standby:5432/app");
        assertThat(sameRole.property("password")).hasValue("pw");
        assertThat(otherRole.property("password")).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "postgresql://ann:hunter2@db/app",
                "postgresql://ann:x@hunter2@db/app",
                "postgresql://db/app?password=hunter2&sslpassword=hunter2",
                "jdbc:postgresql://db/app?user=ann&password=hunter2"
            })
    void neitherItsTextNorItsFailuresHoldThePassword(String text) {
        DatabaseUrl url = DatabaseUrl.parse(text);
        WalNotifyException failure = url.failure("connect to", new SQLException("refused", "28P01"));

        assertThat(url).hasToString("postgresql://db:5432/app");
        assertThat(failure.kind()).isEqualTo(Kind.PASSWORD);
        assertThat(failure.getMessage()).contains("Check the password").doesNotContain("hunter2");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "mysql://ann:hunter2@db/app",
                "host=db password=my hunter2",
                "host=db password=my hunter2=x",
                "host=db password='hunter2",
                "dbname=app;password=hunter2",
                "postgresql://db/app?password=my&hunter2=x",
                "postgresql://db/app?sslmode=hunter2",
                "postgresql://ann:hunter2",
                "postgresql://ann:12/hunter2@db/app",
                "postgresql://ann:12?hunter2=x@db/app",
                "postgresql://ann:hunter2%@db/app",
                "postgresql://ann:hunter2@db:65536/app",
                "postgresql://ann:hunter2@%2Ftmp/app",
                "postgresql://db/app?target_session_attrs=hunter2"
            })
    void aMalformedUrlIsRefusedWithoutBeingRepeated(String text) {
        assertRefusedDiscreetly(text);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "postgresql://db/app&password=hunter2",
                "postgresql://db/app password=hunter2",
                "postgresql://db/app?user=ann?password=hunter2",
                "jdbc:postgresql://db/app;user=ann;Password=hunter2",
                "jdbc:postgresql://db/app?sslmode=require;sslpassword=hunter2"
            })
    void aPasswordAfterTheWrongSeparatorDoesNotBecomePartOfAnotherValue(String text) {
        assertRefusedDiscreetly(text);
    }

    private static void assertRefusedDiscreetly(String text) {
        assertThatThrownBy(() -> DatabaseUrl.parse(text))
                .isInstanceOfSatisfying(
                        WalNotifyException.class, e -> assertThat(e.kind()).isEqualTo(Kind.URL))
                .hasMessageNotContaining("hunter2")
                .hasNoCause();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            host=a,b port = 1,2 dbname='my \\'app\\''   | postgresql://a:1,b:2/my%20%27app%27
            hostaddr=::1 dbname=a\\ b                   | postgresql://[::1]:6000/a%20b
            app                                        | postgresql://localhost:6000/app
            postgresql://a:1/app?port=2                | postgresql://a:2/app
            postgresql://a:1/app?host=b                | postgresql://b:1/app
            postgresql://a:,b:1/app                    | postgresql://a:6000,b:1/app
            """)
    void readsLibpqsOtherForms(String text, String shown) {
        assertThat(DatabaseUrl.parse(text, Map.of("PGPORT", "6000"))).hasToString(shown);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            postgresql://db/app?keepalive=1              | does not know: keepalive
            host=db sslmod=require                       | does not know: sslmod
            host=db keepalives_idle=soon                 | keepalives_idle must be a whole number
            host=/var/run/postgresql                     | socket folder
            host=@abstract                               | socket folder
            host=db min_protocol_version=3.2             | min_protocol_version
            host=db scram_client_key=abc                 | scram_client_key
            host=db hostaddr=name                        | hostaddr
            host=db sslmode=require sslrootcert=system   | needs sslmode=verify-full
            service=none servicefile=/nowhere            | /nowhere
            """)
    void whatCannotBeServedIsRefusedByName(String text, String phrase) {
        assertThatThrownBy(() -> DatabaseUrl.parse(text)).hasMessageContaining(phrase);
    }

    @Test
    void aServiceRanksBetweenTheStringAndTheEnvironment(@TempDir Path home) throws IOException {
        Files.writeString(
                home.resolve(".pg_service.conf"),
                "[other]\nhost=no\n\n[shop]\r\n# comment\n host=db \nport=1\ndbname=app\n[next]\nuser=no\n");
        Map<String, String> environment = new HashMap<>(ENVIRONMENT);
        environment.putAll(Map.of("HOME", home.toString(), "PGSERVICE", "shop"));
        DatabaseUrl url = DatabaseUrl.parse("port=2", environment);

        assertThat(url).hasToString("postgresql://db:2/app");
        assertThat(url.user()).isEqualTo("envuser");
    }

    @Test
    void withoutItsLoginAUrlStillVerifiesTheServer() {
        DatabaseUrl url = DatabaseUrl.parse(
                "host=db dbname=app user=ann password=pw sslpassword=pw sslmode=verify-full sslrootcert='/it\\'s ca' channel_binding=require");

        assertThat(url.withoutLogin())
                .isEqualTo(
                        "postgresql://db:5432/app?channel_binding=require&sslmode=verify-full&sslrootcert=/it%27s%20ca");
        assertThat(DatabaseUrl.parse(url.withoutLogin()).property("sslrootcert"))
                .hasValue("/it's ca");
    }

    @Test
    void anyValueSurvivesQuotingAndAnyTextIsReadOrRefused() {
        Seeds.check(500, random -> {
            String alphabet = "ab= '\\&?%@:/,[]é";
            String value = random.ints(random.nextInt(1, 12), 0, alphabet.length())
                    .mapToObj(i -> alphabet.substring(i, i + 1))
                    .collect(Collectors.joining());
            String quoted = "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'";

            assertThat(DatabaseUrl.parse("password=" + quoted + " host=db").property("password"))
                    .hasValue(value);
            for (String start : List.of("", "host=", "postgresql://", "jdbc:postgresql://db/app?")) {
                Throwable thrown = catchThrowable(() -> DatabaseUrl.parse(start + value));
                assertThat(thrown == null || thrown instanceof WalNotifyException)
                        .as("%s: %s", start + value, thrown)
                        .isTrue();
            }
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"who?", "12?hunter2", "a?b=c&d?", "?"})
    void aPasswordMayHaveARawQuestionMarkAsInPsql(String password) {
        assertThat(DatabaseUrl.parse("postgresql://ann:" + password + "@db/app?sslmode=require"))
                .isEqualTo(
                        DatabaseUrl.parse("host=db dbname=app user=ann sslmode=require password='" + password + "'"));
    }
}
