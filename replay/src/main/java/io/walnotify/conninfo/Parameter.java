package io.walnotify.conninfo;

import java.util.List;
import java.util.Optional;

/**
 * One of libpq's connection parameters.
 *
 * @param variable the environment variable that gives its default, or empty
 * @param property its name in pgjdbc. Where that has none, it is libpq's name, and walnotify acts on it or has no use for it
 * @param values a regular expression for what libpq accepts
 */
record Parameter(String libpq, String variable, String property, String values) {
    private static final String ANY = "(?s).*";
    private static final String INTEGER = "\\s*[+-]?\\d{1,9}\\s*";

    /** The values of those for TLS are checked where they are used, since they can also be set as properties. */
    static final List<Parameter> ALL = List.of(
            of("host", "PGHOST"),
            of("hostaddr", "PGHOSTADDR"),
            of("port", "PGPORT"),
            of("dbname", "PGDATABASE"),
            of("user", "PGUSER"),
            of("password", "PGPASSWORD"),
            of("passfile", "PGPASSFILE"),
            of("service", "PGSERVICE"),
            of("servicefile", "PGSERVICEFILE"),
            of("options", "PGOPTIONS"),
            of("application_name", "PGAPPNAME").named("ApplicationName"),
            of("fallback_application_name", ""),
            of("connect_timeout", "PGCONNECT_TIMEOUT").named("connectTimeout").taking(INTEGER),
            of("target_session_attrs", "PGTARGETSESSIONATTRS")
                    .named("targetServerType")
                    .taking(
                            "any|read-write|read-only|primary|standby|prefer-standby|master|secondary|preferSecondary|preferPrimary"),
            of("keepalives", "").taking(INTEGER),
            of("keepalives_idle", "").taking(INTEGER),
            of("keepalives_interval", "").taking(INTEGER),
            of("keepalives_count", "").taking(INTEGER),
            of("require_auth", "PGREQUIREAUTH").named("requireAuth"),
            of("channel_binding", "PGCHANNELBINDING").named("channelBinding").taking("disable|prefer|require"),
            of("gssencmode", "PGGSSENCMODE").named("gssEncMode").taking("disable|allow|prefer|require"),
            of("krbsrvname", "PGKRBSRVNAME").named("kerberosServerName"),
            of("sslmode", "PGSSLMODE"),
            of("requiressl", "PGREQUIRESSL"),
            of("sslnegotiation", "PGSSLNEGOTIATION").named("sslNegotiation"),
            of("sslrootcert", "PGSSLROOTCERT"),
            of("sslcrl", "PGSSLCRL"),
            of("sslcrldir", "PGSSLCRLDIR"),
            of("sslcert", "PGSSLCERT"),
            of("sslkey", "PGSSLKEY"),
            of("sslpassword", "PGSSLPASSWORD"),
            of("sslcertmode", "PGSSLCERTMODE"),
            of("sslsni", "PGSSLSNI"),
            of("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
            of("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
            // These are refused, with the exception of protocol 3.0.
            of("min_protocol_version", "PGMINPROTOCOLVERSION").taking("3\\.0|3\\.2|latest"),
            of("scram_client_key", ""),
            of("scram_server_key", ""),
            // These have no effect.
            of("max_protocol_version", "").taking("3\\.0|3\\.2|latest"),
            of("load_balance_hosts", "").taking("disable|random"),
            of("tcp_user_timeout", "").taking(INTEGER),
            of("replication", "").named("libpq.replication"),
            of("gsslib", "").named("libpq.gsslib"),
            of("gssdelegation", ""),
            of("client_encoding", ""),
            of("requirepeer", ""),
            of("sslcompression", ""),
            of("sslkeylogfile", ""),
            of("oauth_issuer", ""),
            of("oauth_client_id", ""),
            of("oauth_client_secret", ""),
            of("oauth_scope", ""),
            of("oauth_ca_file", ""));

    static Optional<Parameter> find(String libpq) {
        return ALL.stream().filter(parameter -> parameter.libpq.equals(libpq)).findFirst();
    }

    private static Parameter of(String libpq, String variable) {
        return new Parameter(libpq, variable, libpq, ANY);
    }

    private Parameter named(String name) {
        return new Parameter(libpq, variable, name, values);
    }

    private Parameter taking(String pattern) {
        return new Parameter(libpq, variable, property, pattern);
    }

    /** Throws unless the value is one that the parameter takes. */
    void check(String value) {
        if (!value.matches(values)) {
            throw new ConninfoException("The database URL's " + libpq + " must be "
                    + (values.equals(INTEGER)
                            ? "a whole number"
                            : "one of " + values.replace("\\", "").replace("|", ", "))
                    + ".");
        }
    }
}
