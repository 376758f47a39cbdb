package io.walnotify.connect;

import io.walnotify.connect.host.ExactlyOnceCheck;
import io.walnotify.connect.host.HostSettings;
import io.walnotify.connect.host.Problem;
import io.walnotify.connect.host.Worker;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The checks that need no server, of settings that are each valid by themselves. */
final class SettingChecks {
    private SettingChecks() {}

    /** What keeps records from reaching Kafka as they should. */
    static List<Problem> faults(Map<String, String> config) {
        HostSettings host = HostSettings.of(config);
        Settings settings = new Settings(config);
        List<Problem> faults = new ArrayList<>();
        TransformCheck.run(config).or(() -> ConverterCheck.run(settings, host)).ifPresent(faults::add);
        ExactlyOnceCheck.run(host).ifPresent(faults::add);
        TopicNames names = settings.topicNames();
        for (String topic : names.fixed()) {
            String fault = names.faultOf(topic);
            if (fault != null) {
                faults.add(new Problem(
                        topic.equals(names.template()) ? Settings.TOPIC_TEMPLATE : Settings.TOPIC_ROUTES,
                        "No channel can be sent there: " + fault + "."));
            }
        }
        return faults;
    }

    /** Only a distributed worker refuses a key without effect. Other hosts validate at each start, and would stop a connector that ran. */
    static List<Problem> refusals(Map<String, String> config, Worker.Kind host) {
        List<Problem> refusals = faults(config);
        if (host == Worker.Kind.DISTRIBUTED) {
            refusals.addAll(IgnoredKeys.in(config));
        }
        return refusals;
    }
}
