package io.walnotify.tools.worker;

import io.debezium.config.Configuration;
import io.debezium.embedded.Transformations;
import io.walnotify.tools.settings.SettingsErrors;
import io.walnotify.tools.settings.WorkerSettings;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.BiConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.connect.header.Header;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.storage.Converter;
import org.apache.kafka.connect.storage.HeaderConverter;
import org.jspecify.annotations.Nullable;

/**
 * Turns a record into bytes with Connect's own transforms and converters, in a worker's order. The engine could apply
 * the transforms, but would not report a dropped record to the task, which would then wait for it forever.
 */
final class RecordConverter {
    private final Transformations transforms;
    private final Converter keys;
    private final Converter values;
    private final HeaderConverter headers;

    RecordConverter(WorkerSettings settings) {
        transforms = setUp("transforms", () -> new Transformations(Configuration.from(settings.transforms())));
        keys = plugin(settings, "key", Converter.class, (converter, config) -> converter.configure(config, true));
        values = plugin(settings, "value", Converter.class, (converter, config) -> converter.configure(config, false));
        headers = plugin(settings, "header", HeaderConverter.class, (converter, config) -> {
            config.put("converter.type", "header");
            converter.configure(config);
        });
    }

    /** Returns null if a transform drops the record. */
    @Nullable
    ProducerRecord<byte[], byte[]> convert(SourceRecord original) {
        SourceRecord record = transforms.transform(original);
        if (record == null) {
            return null;
        }
        String topic = record.topic();
        Headers converted = new RecordHeaders();
        for (Header header : record.headers()) {
            converted.add(
                    header.key(), headers.fromConnectHeader(topic, header.key(), header.schema(), header.value()));
        }
        byte[] key = keys.fromConnectData(topic, converted, record.keySchema(), record.key());
        byte[] value = values.fromConnectData(topic, converted, record.valueSchema(), record.value());
        return new ProducerRecord<>(topic, record.kafkaPartition(), record.timestamp(), key, value, converted);
    }

    private static <T> T plugin(
            WorkerSettings settings, String part, Class<T> type, BiConsumer<T, Map<String, String>> configure) {
        String key = part + ".converter";
        return setUp(key, () -> {
            T plugin = Class.forName(settings.get(key))
                    .asSubclass(type)
                    .getConstructor()
                    .newInstance();
            configure.accept(plugin, settings.under(key + "."));
            return plugin;
        });
    }

    private static <T> T setUp(String key, Callable<T> maker) {
        try {
            return maker.call();
        } catch (Exception e) {
            throw SettingsErrors.because(
                    "Cannot set up " + key + ": " + KafkaErrors.rootCause(e)
                            + " Check its settings, and give each class by its full name.",
                    e);
        }
    }
}
