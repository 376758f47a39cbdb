/** What the connector can find out about the program that runs it, and what it does about that program's producer. */
@NullMarked
package io.walnotify.connect.host;

import org.jspecify.annotations.NullMarked;
