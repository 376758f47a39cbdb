package io.walnotify.connect;

import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.connect.host.Problem;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.common.config.ConfigException;

/** Answers questions about a connector's settings without a server, for the commands. */
public final class ConnectorSettings {
    private ConnectorSettings() {}

    /** Why a task could not run with these settings, each of which is valid by itself. */
    public static Optional<String> error(Map<String, String> config) {
        try {
            new Settings(config).database();
        } catch (WalNotifyException e) {
            return Optional.of(e.getMessage());
        }
        return SettingChecks.faults(config).stream().map(Problem::message).findFirst();
    }

    /** What a task would warn of at its start. */
    public static List<String> warnings(Map<String, String> config) {
        return SettingWarnings.of(config);
    }

    /** The topic of a channel, or empty if the channel is filtered out. Only the settings for topics and channels are read. */
    public static Optional<String> topic(Map<String, String> config, String channel) {
        Map<String, String> relevant = new HashMap<>(config);
        relevant.keySet()
                .retainAll(Set.of(
                        Settings.TOPIC_PREFIX,
                        Settings.TOPIC_TEMPLATE,
                        Settings.TOPIC_ROUTES,
                        Settings.INCLUDE,
                        Settings.EXCLUDE));
        try {
            Settings settings = new Settings(relevant);
            TopicNames names = settings.topicNames();
            Optional<String> topic =
                    Optional.of(channel).filter(settings.channels()).map(names::of);
            topic.map(names::faultOf).ifPresent(fault -> {
                throw new WalNotifyException(
                        WalNotifyException.Kind.OTHER,
                        "Channel " + Printable.quote(channel) + " would be rejected: " + fault + ".");
            });
            return topic;
        } catch (ConfigException e) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.OTHER, Printable.escape(String.valueOf(e.getMessage())), e);
        }
    }
}
