/** What {@code doctor} and {@code status} find out about a server. Nothing here writes to it. */
@NullMarked
package io.walnotify.tools.doctor;

import org.jspecify.annotations.NullMarked;
