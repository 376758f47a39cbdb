/** Makes a record's value from a notification, in each {@code value.format}, and bounds its size. No I/O. */
@NullMarked
package io.walnotify.connect.value;

import org.jspecify.annotations.NullMarked;
