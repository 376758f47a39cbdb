package io.walnotify.hub.named;

/** A named subscription. It goes by its role's OID, so it follows a rename, and does not pass to a new role of the same name. */
public record SubscriptionName(long role, String name) {}
