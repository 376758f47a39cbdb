/** The connector without a Connect cluster: debezium-embedded runs it and keeps its offset, and a producer publishes. */
@NullMarked
package io.walnotify.tools.worker;

import org.jspecify.annotations.NullMarked;
