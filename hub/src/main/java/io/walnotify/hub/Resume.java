package io.walnotify.hub;

/**
 * The settings that say where a LISTEN starts. Each is empty by default.
 *
 * @param since an id or a duration
 * @param subscription the name under which its place is kept. A place that has been kept counts before {@code since}
 */
public record Resume(String since, String subscription) {
    public static final Resume NONE = new Resume("", "");
}
