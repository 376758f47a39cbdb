/** Carries notifications from one temporary slot to the listeners, in bounded memory. */
@NullMarked
package io.walnotify.gateway.feed;

import org.jspecify.annotations.NullMarked;
