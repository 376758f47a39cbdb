package io.walnotify.gateway.sql;

import static java.util.Objects.requireNonNullElse;

import io.walnotify.Printable;
import io.walnotify.gateway.protocol.Startup;
import java.util.Optional;
import java.util.Set;

/** The two settings by which a client resumes, as it wrote them. Each is empty by default. */
public record ListenSettings(String since, String payload) {
    public static final String SINCE = "walnotify.since";
    public static final String PAYLOAD = "walnotify.payload";
    public static final Set<String> NAMES = Set.of(SINCE, PAYLOAD);
    public static final ListenSettings DEFAULT = new ListenSettings("", "");

    /** Stands for a value that only the server can work out. No client's text has a NUL. */
    static final String UNREADABLE = "\0";

    /** No valid value is this long, so a longer one need not be kept whole. */
    private static final int LONGEST = 200;

    public ListenSettings {
        since = cut(since);
        payload = cut(payload);
    }

    public static ListenSettings of(Startup startup) {
        ListenSettings given = new ListenSettings(startup.setting(SINCE), startup.setting(PAYLOAD));
        return given.equals(DEFAULT) ? DEFAULT : given;
    }

    public String valueOf(String name) {
        return name.equals(SINCE) ? since : payload;
    }

    /** These, and the others where these are empty. */
    public ListenSettings or(ListenSettings others) {
        ListenSettings merged = new ListenSettings(
                since.isEmpty() ? others.since : since, payload.isEmpty() ? others.payload : payload);
        return merged.equals(DEFAULT) ? DEFAULT : merged;
    }

    private static String cut(String value) {
        String stripped = value.strip();
        return stripped.substring(0, Math.min(LONGEST, stripped.length()));
    }

    /** {@code defaults} are those of the session's start. */
    public ListenSettings with(Command.Assign assign, ListenSettings defaults) {
        boolean all = assign.name() == null;
        return new ListenSettings(
                all || SINCE.equals(assign.name()) ? requireNonNullElse(assign.value(), defaults.since) : since,
                all || PAYLOAD.equals(assign.name()) ? requireNonNullElse(assign.value(), defaults.payload) : payload);
    }

    public boolean wantsEnvelopes() {
        return payload.equalsIgnoreCase("envelope");
    }

    /** Whether the client relies on ids, which only the WAL has. */
    public boolean needsIds() {
        return wantsEnvelopes() || !since.isEmpty();
    }

    /** Why the gateway cannot go by these settings, apart from what the value of {@code since} means. */
    public Optional<String> problem() {
        if (since.equals(UNREADABLE) || payload.equals(UNREADABLE)) {
            String name = since.equals(UNREADABLE) ? SINCE : PAYLOAD;
            return Optional.of("The gateway cannot read the value of " + name
                    + " here. Give it as a plain string, as in SET " + name + " = '...', and not with set_config.");
        }
        return payload.matches("(?i)|plain|envelope")
                ? Optional.empty()
                : Optional.of(PAYLOAD + " must be plain or envelope, not " + Printable.quote(payload) + ".");
    }
}
