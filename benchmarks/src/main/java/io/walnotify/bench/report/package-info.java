/** Results, as a table and as a chart. */
@NullMarked
package io.walnotify.bench.report;

import org.jspecify.annotations.NullMarked;
