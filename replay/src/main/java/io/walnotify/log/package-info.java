/** The format of the log topic, which the connector writes and gateways read. docs/formats.md describes it. No I/O. */
@NullMarked
package io.walnotify.log;

import org.jspecify.annotations.NullMarked;
