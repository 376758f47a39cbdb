/** How the library and the connector start their background threads. */
@NullMarked
package io.walnotify.threads;

import org.jspecify.annotations.NullMarked;
