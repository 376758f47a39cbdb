package io.walnotify.gateway.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.walnotify.Printable;
import io.walnotify.hub.Resume;
import io.walnotify.hub.channels.ChannelPattern;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** The settings that bear on a client's LISTENs, as it wrote them. Each is empty by default. */
public record ListenSettings(String since, String payload, String match, String subscription) {
    public static final String SINCE = "walnotify.since";
    public static final String PAYLOAD = "walnotify.payload";
    public static final String MATCH = "walnotify.match";
    public static final String SUBSCRIPTION = "walnotify.subscription";
    public static final List<String> NAMES = List.of(SINCE, PAYLOAD, MATCH, SUBSCRIPTION);
    public static final ListenSettings DEFAULT = new ListenSettings("", "", "", "");

    /** Stands for a value that only the server can work out. No client's text has a NUL. */
    static final String UNREADABLE = "\0";

    /** No valid value is this long, so a longer one need not be kept whole. */
    private static final int LONGEST = 200;

    private static final int LONGEST_SUBSCRIPTION = 128;

    public ListenSettings {
        since = cut(since);
        payload = cut(payload);
        match = cut(match);
        subscription = cut(subscription);
    }

    /** {@code values} gives one for each name. */
    public static ListenSettings of(UnaryOperator<String> values) {
        ListenSettings given = new ListenSettings(
                values.apply(SINCE), values.apply(PAYLOAD), values.apply(MATCH), values.apply(SUBSCRIPTION));
        return given.equals(DEFAULT) ? DEFAULT : given;
    }

    public String valueOf(String name) {
        return switch (name) {
            case SINCE -> since;
            case PAYLOAD -> payload;
            case MATCH -> match;
            default -> subscription;
        };
    }

    /** These, and the others where these are empty. */
    public ListenSettings or(ListenSettings others) {
        return of(name -> (valueOf(name).isEmpty() ? others : this).valueOf(name));
    }

    private static String cut(String value) {
        String stripped = value.strip();
        return stripped.substring(0, Math.min(LONGEST, stripped.length()));
    }

    /** {@code defaults} are those of the session's start. */
    public ListenSettings with(Command.Assign assign, ListenSettings defaults) {
        return of(name -> assign.name() == null || name.equals(assign.name())
                ? requireNonNullElse(assign.value(), defaults.valueOf(name))
                : valueOf(name));
    }

    public boolean wantsEnvelopes() {
        return payload.equalsIgnoreCase("envelope");
    }

    /** Whether the client relies on ids, or has the gateway keep one. */
    public boolean needsIds() {
        return wantsEnvelopes() || !since.isEmpty() || !subscription.isEmpty();
    }

    public Resume resume() {
        return new Resume(since, subscription);
    }

    /** What the hub calls the name in a LISTEN: a channel, or the key of a pattern. */
    public String keyOf(String written) {
        return match.equalsIgnoreCase("pattern") ? ChannelPattern.key(written) : written;
    }

    /** Why the gateway cannot go by these settings, apart from what the value of {@code since} means. */
    public Optional<String> problem() {
        return NAMES.stream()
                .filter(name -> valueOf(name).equals(UNREADABLE))
                .findFirst()
                .map(name -> "The gateway cannot read the value of " + name
                        + " here. Give it as a plain string, as in SET " + name + " = '...', and not with set_config.")
                .or(() -> problemUnless(PAYLOAD, "plain", "envelope"))
                .or(() -> problemUnless(MATCH, "exact", "pattern"))
                .or(() -> Optional.of(SUBSCRIPTION + " may have " + LONGEST_SUBSCRIPTION + " bytes at most.")
                        .filter(any -> subscription.getBytes(UTF_8).length > LONGEST_SUBSCRIPTION));
    }

    private Optional<String> problemUnless(String name, String one, String other) {
        return Stream.of("", one, other).anyMatch(valueOf(name)::equalsIgnoreCase)
                ? Optional.empty()
                : Optional.of(
                        name + " must be " + one + " or " + other + ", not " + Printable.quote(valueOf(name)) + ".");
    }
}
