/** Reads settings from a JSON or properties file, and checks the embedded worker's without a server. */
@NullMarked
package io.walnotify.tools.settings;

import org.jspecify.annotations.NullMarked;
