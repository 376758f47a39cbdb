/** PostgreSQL's wire protocol: framing, and the messages that the gateway reads or writes. No I/O. */
@NullMarked
package io.walnotify.gateway.protocol;

import org.jspecify.annotations.NullMarked;
