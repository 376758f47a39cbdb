package io.walnotify.gateway.net;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.BackendMessage;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SessionParametersTest {
    @ParameterizedTest
    @CsvSource({"LATIN1, UTF8, LATIN1", "SQL_ASCII, WIN1252, WIN1252", "LATIN1, SQL_ASCII, SQL_ASCII"})
    void textIsConvertedOnlyWhereTheServerConvertsIt(String client, String server, String spoken) {
        SessionParameters parameters = new SessionParameters(false);
        parameters.observe(status("client_encoding", client));
        parameters.observe(status("server_encoding", server));

        assertThat(parameters.dialect().client().name()).isEqualTo(spoken);
    }

    private static BackendMessage.ParameterStatus status(String name, String value) {
        return (BackendMessage.ParameterStatus) BackendMessage.decode(Backend.parameterStatus(name, value));
    }
}
