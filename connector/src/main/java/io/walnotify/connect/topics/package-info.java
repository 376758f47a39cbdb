/** How Kafka's topics are configured, or will be once they are made. */
@NullMarked
package io.walnotify.connect.topics;

import org.jspecify.annotations.NullMarked;
