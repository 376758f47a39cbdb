/**
 * Slots, the replication stream, and pure decoders for what it carries. Internal: its types are public only for
 * walnotify's other packages, and are not part of the Java API.
 */
@NullMarked
package io.walnotify.reader;

import org.jspecify.annotations.NullMarked;
