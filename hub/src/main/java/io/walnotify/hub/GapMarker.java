package io.walnotify.hub;

import io.walnotify.Gap;
import io.walnotify.Position;
import io.walnotify.Printable;

/** A gap marker. A verified one ends whoever comes to it, and another is only a warning. */
public record GapMarker(String channel, String text, Trust trust, Position position) implements Item {
    /** Whether a marker comes from the operator's relay. Any role can write one. */
    public enum Trust {
        VERIFIED,
        /** The hub has no key to check it with. */
        UNKNOWN,
        FORGED
    }

    private static final int LONGEST_REASON = 500;

    public static GapMarker of(Gap gap, Trust trust) {
        String reason =
                gap.reason().substring(0, Math.min(LONGEST_REASON, gap.reason().length()));
        String text = "notifications on channel " + Printable.quote(gap.channel()) + " may have been missed: "
                + Printable.escape(reason);
        return new GapMarker(gap.channel(), text, trust, gap.position());
    }

    /** A listener that resumes relies on missing nothing, so only a marker that is known to be forged lets it pass. */
    public boolean preventsResuming() {
        return trust != Trust.FORGED;
    }

    public Denial toDenial() {
        return Denial.cannotResume("A gap marker at " + position.lsn() + " says that " + text);
    }

    @Override
    public int length() {
        return 2 * text.length();
    }

    @Override
    public long footprint() {
        return 320L + length();
    }
}
