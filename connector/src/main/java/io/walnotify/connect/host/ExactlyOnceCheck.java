package io.walnotify.connect.host;

import java.io.IOException;
import java.io.InputStream;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Properties;
import org.apache.kafka.common.KafkaException;

/** Finds the hosts and producer settings under which {@code exactly.once.support=required} would be accepted and not kept. */
public final class ExactlyOnceCheck {
    static final String UNAVAILABLE = "exactly.once.support is required, but only a distributed worker with "
            + "exactly.once.source.support=enabled gives that. Any other, such as a standalone worker, repeats records after a crash. "
            + "Use such a worker, or start from config/connector-at-least-once.json.";

    private static final String LINGER = HostSettings.PRODUCER_OVERRIDE + "linger.ms";
    private static final long DEFAULT_LINGER = 5;
    private static final long DEFAULT_TRANSACTION_TIMEOUT = 60_000;

    private ExactlyOnceCheck() {}

    public static Optional<Problem> run(HostSettings host) {
        return run(host, clientVersion());
    }

    static Optional<Problem> run(HostSettings host, String clientVersion) {
        OptionalLong linger = host.producerNumber("linger.ms", DEFAULT_LINGER);
        if (!host.requiresExactlyOnce()) {
            return linger.orElse(0) >= DEFAULT_TRANSACTION_TIMEOUT && hasNoTransactions(host.worker())
                    ? Optional.of(new Problem(
                            LINGER,
                            "This worker has no exactly-once delivery, so no commit sends the records, and each would wait for "
                                    + linger.orElse(0) + " ms. Set " + LINGER + " to 0."))
                    : Optional.empty();
        }
        if (host.worker().kind() == Worker.Kind.STANDALONE) {
            return Optional.of(new Problem("exactly.once.support", UNAVAILABLE));
        }
        long timeout = host.producerNumber("transaction.timeout.ms", DEFAULT_TRANSACTION_TIMEOUT)
                .orElse(DEFAULT_TRANSACTION_TIMEOUT);
        // Clients before version 4 use the first version of the transaction protocol, which has no race.
        return linger.orElse(timeout) < timeout && !clientVersion.matches("[0-3]\\..*")
                ? Optional.of(
                        new Problem(
                                LINGER,
                                "With a linger of " + linger.orElse(0)
                                        + " ms, a race in Kafka's producer can commit records without their offset, and a crash then "
                                        + "repeats them. Set " + LINGER + " to " + timeout
                                        + ", the transaction timeout. That delays nothing, since each commit sends its records at once."))
                : Optional.empty();
    }

    private static boolean hasNoTransactions(Worker worker) {
        String support = worker.settings().getOrDefault("exactly.once.source.support", "disabled");
        return worker.kind() == Worker.Kind.STANDALONE
                || (!worker.settings().isEmpty() && support.strip().matches("(?i)disabled|preparing"));
    }

    /** The class that reads this resource for Kafka has moved between releases. */
    private static String clientVersion() {
        Properties properties = new Properties();
        try (InputStream in = KafkaException.class.getResourceAsStream("/kafka/kafka-version.properties")) {
            if (in != null) {
                properties.load(in);
            }
        } catch (IOException e) {
            return "";
        }
        return properties.getProperty("version", "");
    }
}
