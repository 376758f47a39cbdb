package io.walnotify.connect;

import io.walnotify.Printable;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Sends the channels that match a pattern to one name, which {@link TopicNames} makes a topic's. */
record Route(Pattern pattern, String name) {
    /** A comma ends a route only after its name, so a pattern may hold commas. */
    private static final Pattern SYNTAX =
            Pattern.compile("\\G\\s*(\\S.*?)\\s*=\\s*((?:[^\\s,=(){}\\[\\]]|\\{channel})++)\\s*(?:,|$)");

    /** Reads {@code pattern=name, pattern=name}. */
    static List<Route> parse(String text) {
        List<Route> routes = new ArrayList<>();
        Matcher route = SYNTAX.matcher(text);
        int end = 0;
        while (route.find()) {
            TopicNames.requireTemplate(route.group(2));
            routes.add(new Route(Pattern.compile(route.group(1), Pattern.DOTALL), route.group(2)));
            end = route.end();
        }
        if (!text.substring(end).isBlank()) {
            throw new IllegalArgumentException(Printable.quote(text.substring(end))
                    + " is not a route. Write pattern=name, as in user_[0-9]+=users.");
        }
        return routes;
    }
}
