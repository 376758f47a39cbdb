/** Prometheus metrics and a health check, for the commands that keep running. */
@NullMarked
package io.walnotify.cli.metrics;

import org.jspecify.annotations.NullMarked;
