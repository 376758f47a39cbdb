package io.walnotify.reader;

import io.walnotify.DatabaseUrl;
import java.time.Duration;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Marks the walsender of a gateway whose slot trails on purpose. A slot has no place for a comment, but every role can see
 * the application name of the session that holds it.
 */
public final class HistoryTag {
    private static final Pattern TAG = Pattern.compile(" \\(history (\\d{1,15}) s\\)$");
    private static final int LONGEST_NAME = 36;

    private HistoryTag() {}

    /** The URL with the tag after its application name, which is cut so that the server keeps the tag. */
    public static DatabaseUrl add(DatabaseUrl url, Duration history) {
        String name = url.property("ApplicationName").orElse("walnotify");
        return url.with(
                "ApplicationName",
                name.substring(0, Math.min(name.length(), LONGEST_NAME)) + " (history " + history.toSeconds() + " s)");
    }

    public static Optional<Duration> in(String applicationName) {
        return TAG.matcher(applicationName)
                .results()
                .findFirst()
                .map(tag -> Duration.ofSeconds(Long.parseLong(tag.group(1))));
    }
}
