/** PostgreSQL's wire protocol: framing, and the few messages that the gateway reads or writes. No I/O. */
@NullMarked
package io.walnotify.gateway.wire;

import org.jspecify.annotations.NullMarked;
