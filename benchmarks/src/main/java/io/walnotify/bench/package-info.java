/** Measures walnotify beside its peers. {@code docs/performance.md} gives the method. */
@NullMarked
package io.walnotify.bench;

import org.jspecify.annotations.NullMarked;
