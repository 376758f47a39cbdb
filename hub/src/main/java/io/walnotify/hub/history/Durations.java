package io.walnotify.hub.history;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a duration with PostgreSQL's units. A bare number is none, since its settings disagree on what one means. */
public final class Durations {
    private static final Pattern SPAN = Pattern.compile("(?i)(\\d{1,9})\\s*(ms|s|m|min|h|d)");

    private Durations() {}

    public static Optional<Duration> parse(String text) {
        Matcher span = SPAN.matcher(text.strip());
        if (!span.matches()) {
            return Optional.empty();
        }
        ChronoUnit unit = switch (span.group(2).toLowerCase(Locale.ROOT)) {
            case "ms" -> ChronoUnit.MILLIS;
            case "s" -> ChronoUnit.SECONDS;
            case "h" -> ChronoUnit.HOURS;
            case "d" -> ChronoUnit.DAYS;
            default -> ChronoUnit.MINUTES;
        };
        return Optional.of(Duration.of(Long.parseLong(span.group(1)), unit));
    }
}
