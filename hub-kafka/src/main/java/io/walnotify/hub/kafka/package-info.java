/**
 * Feeds a gateway from the connector's log topic, in place of a slot. The {@link KafkaSource} follows the topic's end, and the
 * {@link KafkaArchive} reads further back for listeners that resume. Each has a consumer of its own, in no group.
 */
@NullMarked
package io.walnotify.hub.kafka;

import org.jspecify.annotations.NullMarked;
