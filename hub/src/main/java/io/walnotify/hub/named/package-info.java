/**
 * What a session and the keeper of places share of a named subscription. The session makes a {@link io.walnotify.hub.named.Claim} to the name,
 * and reports its {@link io.walnotify.hub.named.Progress} there once its {@link io.walnotify.hub.named.Receipts} show that the client has
 * come so far. Nothing here does I/O.
 */
@NullMarked
package io.walnotify.hub.named;

import org.jspecify.annotations.NullMarked;
