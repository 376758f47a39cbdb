package io.walnotify.hub.history;

import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Printable;
import io.walnotify.Provenance;
import io.walnotify.hub.Denial;
import io.walnotify.hub.Publication;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A value of {@code walnotify.since}. */
public sealed interface Since {
    /** A duration. */
    record Ago(Duration length) implements Since {}

    /** A notification's id. It names no cluster and no timeline, so of {@code place} only the LSN and the ordinal count. */
    record Id(String id, Position place) implements Since {
        private static final Pattern ORDERED = Pattern.compile("t-([0-9a-f]{16})-([1-9]\\d{0,17})-[0-9a-f]{1,16}");
        private static final Pattern UNORDERED = Pattern.compile("u-(?!0{16})([0-9a-f]{16})-[0-9a-f]{8}");

        /** The last place before the notification. */
        Position before() {
            return place.insideTransaction()
                    ? at(place.lsn(), place.ordinal() - 1)
                    : at(new Lsn(place.lsn().value() - 1), Long.MAX_VALUE);
        }

        private static Position at(Lsn lsn, long ordinal) {
            return new Position(0, 1, lsn, ordinal);
        }
    }

    /**
     * A position between transactions, which a gateway has reported to a listener that had heard all before it.
     *
     * @param time when it was reported, to the millisecond. An id without a provenance has none
     */
    record Reported(Position position, Instant time) implements Since {
        private static final Pattern FORM = Pattern.compile(
                "p-([0-9a-f]{16})-([1-9]\\d{0,8})-([0-9a-f]{1,16})(?:-([0-9a-z.]{1,50})-([0-9a-f]{1,12}))?(?:-s[0-9a-f]{1,16})?");

        public String id() {
            Provenance provenance = position.provenance();
            return "p-" + HexFormat.of().toHexDigits(position.lsn().value()) + '-' + position.timeline() + '-'
                    + Long.toHexString(position.systemId())
                    + (provenance == null ? "" : "-" + provenance + '-' + Long.toHexString(time.toEpochMilli()));
        }

        /** As a notification with its id for a payload. */
        public Publication toPublication(String channel) {
            return Publication.of(
                    new Notification(id(), channel, id(), null, Map.of(), 0, 0, time, false, false, position));
        }

        private static Reported of(Matcher id) {
            Provenance provenance = id.group(4) == null ? null : Provenance.parse(id.group(4));
            return new Reported(
                    new Position(
                            Long.parseUnsignedLong(id.group(3), 16),
                            Integer.parseInt(id.group(2)),
                            lsn(id),
                            0,
                            provenance),
                    Instant.ofEpochMilli(provenance == null ? 0 : Long.parseLong(id.group(5), 16)));
        }
    }

    /** The id after which a listener resumes. A stock notification's is that of its position, made unique. */
    static String idOf(Publication sent) {
        return sent.origin() == Publication.Origin.STOCK
                ? new Reported(sent.position(), sent.fields().time()).id() + "-s"
                        + sent.fields().id()
                : sent.fields().id();
    }

    /** Throws a {@link Denial} if the text is none of these. */
    static Since parse(String text) {
        Matcher ordered = Id.ORDERED.matcher(text);
        if (ordered.matches()) {
            return new Id(text, Id.at(lsn(ordered), Long.parseLong(ordered.group(2))));
        }
        Matcher unordered = Id.UNORDERED.matcher(text);
        if (unordered.matches()) {
            return new Id(text, Id.at(lsn(unordered), 0));
        }
        Matcher reported = Reported.FORM.matcher(text);
        try {
            return reported.matches()
                    ? Reported.of(reported)
                    : new Ago(Durations.parse(text).orElseThrow(IllegalArgumentException::new));
        } catch (IllegalArgumentException e) {
            throw Denial.cannotResume("walnotify.since is malformed: " + Printable.quote(text)
                    + " is neither an id nor a duration such as 30s.");
        }
    }

    private static Lsn lsn(Matcher id) {
        return new Lsn(Long.parseUnsignedLong(id.group(1), 16));
    }
}
