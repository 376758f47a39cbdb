package io.walnotify.it.faults;

/** A record that a {@code read_committed} consumer received, and the Kafka transaction that wrote it. */
record Published(Note note, long kafkaTransaction) {}
