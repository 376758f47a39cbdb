package io.walnotify.bench.load;

import static java.util.Objects.requireNonNull;

import com.ongres.scram.common.ScramFunctions;
import com.ongres.scram.common.ScramMechanism;
import com.ongres.scram.common.StringPreparation;
import io.walnotify.sandbox.Postgres;
import java.util.Base64;

/**
 * Where clients connect, and as which role.
 *
 * @param saltedPassword SCRAM's, derived once for all clients
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record Endpoint(int port, String database, String role, byte[] saltedPassword) {
    public static final String SUPERUSER = "postgres";

    public static Endpoint of(Postgres server, String database) {
        return of(server, database, SUPERUSER);
    }

    /** The role has the superuser's password. */
    public static Endpoint of(Postgres server, String database, String role) {
        String[] secret = requireNonNull(
                        server.query(database, "SELECT rolpassword FROM pg_authid WHERE rolname = '" + role + "'"))
                .split("[$:]", -1);
        byte[] salted = ScramFunctions.saltedPassword(
                ScramMechanism.SCRAM_SHA_256,
                StringPreparation.POSTGRESQL_PREPARATION,
                Postgres.PASSWORD.toCharArray(),
                Base64.getDecoder().decode(secret[2]),
                Integer.parseInt(secret[1]));
        return new Endpoint(server.port(), database, role, salted);
    }

    /** The same login on a standby or a gateway. */
    public Endpoint at(int otherPort) {
        return new Endpoint(otherPort, database, role, saltedPassword);
    }

    public Endpoint in(String otherDatabase) {
        return new Endpoint(port, otherDatabase, role, saltedPassword);
    }
}
