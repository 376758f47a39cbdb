/** The whole system on local servers, from a trigger in PostgreSQL to a Kafka consumer. */
@NullMarked
package io.walnotify.sandbox.demo;

import org.jspecify.annotations.NullMarked;
