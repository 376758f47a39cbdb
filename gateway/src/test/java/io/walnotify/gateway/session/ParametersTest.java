package io.walnotify.gateway.session;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.gateway.wire.Backend;
import java.util.OptionalInt;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ParametersTest {
    @ParameterizedTest
    @CsvSource({"LATIN1, UTF8, LATIN1", "SQL_ASCII, WIN1252, WIN1252", "LATIN1, SQL_ASCII, SQL_ASCII"})
    void textIsConvertedOnlyWhereTheServerConvertsIt(String client, String server, String spoken) {
        Parameters parameters = new Parameters(new Behaviour("app", false, false, OptionalInt.empty()));

        parameters.observe(Backend.parameterStatus("client_encoding", client));
        parameters.observe(Backend.parameterStatus("server_encoding", server));

        assertThat(parameters.dialect().client().name()).isEqualTo(spoken);
    }
}
