package io.walnotify.hub.fanout;

import io.walnotify.Printable;
import io.walnotify.hub.Denial;
import io.walnotify.hub.Item;
import io.walnotify.hub.channels.ChannelPattern;
import io.walnotify.hub.channels.Rules;
import java.util.Collection;
import java.util.Set;

/** Holds one subscription to the hub's {@link Rules}. For its listener's thread. */
final class Access {
    private final Hub hub;
    private final String roleName;
    private final Set<String> channels;

    /** Zero until it is known, and no role has that. */
    private long role;

    /** The rules that allow all its channels. */
    private Rules checked = Rules.NONE;

    Access(Hub hub, String roleName, Set<String> channels) {
        this.hub = hub;
        this.roleName = roleName;
        this.channels = channels;
    }

    /** The first one counts for good. */
    void setRole(long oid) {
        role = role == 0 ? oid : role;
    }

    long role() {
        return role;
    }

    String roleName() {
        return roleName;
    }

    /** Throws unless it may listen to these channels and patterns. */
    void require(Collection<String> names) {
        Rules rules = hub.rules();
        if (rules.isEmpty()) {
            return;
        }
        for (String name : names) {
            if (!(ChannelPattern.isKey(name)
                    ? rules.allowsSome(role, ChannelPattern.ofKey(name))
                    : allows(rules, name))) {
                throw denial(rules, "may not listen to " + quote(name) + ". walnotify.grant_listen() allows it.");
            }
        }
    }

    /** Throws if it has lost any of its channels. What was in the log before this call may then be given to it. */
    void requireUnchanged() {
        Rules rules = hub.rules();
        if (rules.equals(checked)) {
            return;
        }
        for (String name : channels) {
            if (ChannelPattern.isKey(name)
                    ? rules.takesFrom(role, ChannelPattern.ofKey(name), checked)
                    : !allows(rules, name)) {
                throw denial(rules, "may no longer hear all that it has listened to as " + quote(name) + ".");
            }
        }
        checked = rules;
    }

    /** Whether it may be given an item that it has got under one of its names. A long channel is listened to by its start alone. */
    boolean allows(Item item, String name) {
        return checked.isEmpty() || item.wholeChannel().equals(name) || checked.allows(role, item.wholeChannel());
    }

    private boolean allows(Rules rules, String channel) {
        return rules.allows(role, channel)
                || (channel.equals(Subscription.POSITION_CHANNEL)
                        && hub.historyLength().isPresent());
    }

    private Denial denial(Rules rules, String what) {
        return rules.doubt()
                .map(cause ->
                        new Denial(Denial.Reason.NOT_READY, "The permissions on channels cannot be read. " + cause))
                .orElseGet(() -> new Denial(Denial.Reason.FORBIDDEN, "Role " + Printable.quote(roleName) + " " + what));
    }

    private static String quote(String name) {
        return Printable.quote(ChannelPattern.written(name));
    }
}
