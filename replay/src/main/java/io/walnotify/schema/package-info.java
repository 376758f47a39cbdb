/** The SQL that writers call, and its installer. */
@NullMarked
package io.walnotify.schema;

import org.jspecify.annotations.NullMarked;
