package io.walnotify.connect;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import java.net.URLEncoder;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigDef.Importance;

/** The settings with which Debezium's connector names its server, and which people therefore paste into this one's. */
final class DebeziumKeys {
    static final String HOSTNAME = "database.hostname";
    static final String PORT = "database.port";
    static final String DBNAME = "database.dbname";

    private static final String PREFIX = "database.";
    private static final List<String> TLS =
            List.of("sslmode", "sslrootcert", "sslcert", "sslkey", "sslpassword", "sslfactory");
    private static final String KEEPALIVE = "tcpKeepAlive";

    private final UnaryOperator<String> settings;

    /** {@code settings} gives a setting's text, which is empty if it is not set. */
    DebeziumKeys(UnaryOperator<String> settings) {
        this.settings = settings;
    }

    static ConfigDef define(ConfigDef definition) {
        definition
                .define(
                        HOSTNAME,
                        ConfigDef.Type.STRING,
                        null,
                        Importance.LOW,
                        "The host, if there is no `database.url`. This and the keys below are Debezium's.")
                .define(PORT, ConfigDef.Type.STRING, null, Importance.LOW, "The port, with `database.hostname`.")
                .define(DBNAME, ConfigDef.Type.STRING, null, Importance.LOW, "The database, with `database.hostname`.");
        for (String parameter : parameters()) {
            definition.define(
                    PREFIX + parameter,
                    parameter.endsWith("password") ? ConfigDef.Type.PASSWORD : ConfigDef.Type.STRING,
                    null,
                    Importance.LOW,
                    "The URL's parameter `" + parameter + "`.");
        }
        return definition;
    }

    /** The URL that the host, the port and the database make. */
    DatabaseUrl address() {
        return DatabaseUrl.parse(
                "postgresql://?host=" + encoded(HOSTNAME) + "&port=" + encoded(PORT) + "&dbname=" + encoded(DBNAME));
    }

    /** Adds the connection parameters. If the URL has another value for one, either could be the safer, so that is refused. */
    DatabaseUrl addParameters(DatabaseUrl url) {
        DatabaseUrl complete = url;
        for (String parameter : parameters()) {
            String value = settings.apply(PREFIX + parameter);
            if (value.isEmpty()) {
                continue;
            }
            if (!url.property(parameter).orElse(value).equals(value)) {
                throw new WalNotifyException(
                        WalNotifyException.Kind.URL,
                        PREFIX + parameter + " differs from " + parameter + " in " + Settings.URL
                                + ". Remove one of them.");
            }
            complete = complete.with(parameter, value);
        }
        return complete;
    }

    private String encoded(String key) {
        return URLEncoder.encode(settings.apply(key), UTF_8).replace("+", "%20");
    }

    private static List<String> parameters() {
        return Stream.concat(TLS.stream(), Stream.of(KEEPALIVE)).toList();
    }
}
