/** A standby client's notifications, on their way to the primary. */
@NullMarked
package io.walnotify.gateway.forward;

import org.jspecify.annotations.NullMarked;
