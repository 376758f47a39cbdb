/** The {@code walnotify} command, with a class for each of its commands. */
@NullMarked
package io.walnotify.cli;

import org.jspecify.annotations.NullMarked;
