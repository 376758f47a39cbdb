/** Reads the embedded worker's settings from a JSON or properties file, and checks them without a server. */
@NullMarked
package io.walnotify.tools.settings;

import org.jspecify.annotations.NullMarked;
