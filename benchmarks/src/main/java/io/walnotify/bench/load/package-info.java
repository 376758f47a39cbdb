/** Writers and listeners that take as little as they can of the processors that they share with the servers. */
@NullMarked
package io.walnotify.bench.load;

import org.jspecify.annotations.NullMarked;
