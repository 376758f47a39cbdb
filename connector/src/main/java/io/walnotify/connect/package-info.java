/** The Kafka Connect source: settings, topic names, records and offsets, around a notification stream. */
@NullMarked
package io.walnotify.connect;

import org.jspecify.annotations.NullMarked;
