package io.walnotify.bench.load;

import static java.util.Objects.requireNonNull;

import com.ongres.scram.common.ScramFunctions;
import com.ongres.scram.common.ScramMechanism;
import com.ongres.scram.common.StringPreparation;
import io.walnotify.sandbox.Postgres;
import java.util.Base64;

/**
 * Where clients connect, as the superuser.
 *
 * @param saltedPassword SCRAM's, derived once for all clients
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record Endpoint(int port, String database, byte[] saltedPassword) {
    public static Endpoint of(Postgres server, String database) {
        String[] secret = requireNonNull(
                        server.query(database, "SELECT rolpassword FROM pg_authid WHERE rolname = 'postgres'"))
                .split("[$:]", -1);
        byte[] salted = ScramFunctions.saltedPassword(
                ScramMechanism.SCRAM_SHA_256,
                StringPreparation.POSTGRESQL_PREPARATION,
                Postgres.PASSWORD.toCharArray(),
                Base64.getDecoder().decode(secret[2]),
                Integer.parseInt(secret[1]));
        return new Endpoint(server.port(), database, salted);
    }

    /** The same login on a standby or a gateway. */
    public Endpoint at(int otherPort) {
        return new Endpoint(otherPort, database, saltedPassword);
    }
}
