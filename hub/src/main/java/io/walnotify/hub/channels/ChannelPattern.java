package io.walnotify.hub.channels;

import java.util.Arrays;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * A set of channels. {@code *} stands for any number of characters, {@code ?} for one, and {@code \} makes the next one literal.
 *
 * <p>Where channels and patterns are kept together, a pattern goes by its {@link #key}, which no channel can have.
 */
public final class ChannelPattern {
    /** With one more for the end, every place in a pattern has a bit of a long. */
    public static final int LONGEST = 63;

    private static final String KEY_PREFIX = "\0\0";
    private static final int MANY = -1;
    private static final int ONE = -2;

    private final String text;

    /** Code points and wildcards, and never two {@link #MANY} in a row. */
    private final int[] tokens;

    /** Throws an {@link IllegalArgumentException} if it is too long. A backslash at the end stands for itself. */
    public ChannelPattern(String text) {
        this.text = text;
        int[] written = text.codePoints().toArray();
        if (written.length > LONGEST) {
            throw new IllegalArgumentException("a pattern has at most " + LONGEST + " characters");
        }
        int count = 0;
        for (int i = 0; i < written.length; i++) {
            int token = written[i] == '\\' && i + 1 < written.length
                    ? written[++i]
                    : written[i] == '*' ? MANY : written[i] == '?' ? ONE : written[i];
            if (token != MANY || count == 0 || written[count - 1] != MANY) {
                written[count++] = token;
            }
        }
        tokens = Arrays.copyOf(written, count);
    }

    /** The key for a name that is listened to as a pattern. One without special characters is just a channel. */
    public static String key(String text) {
        return text.chars().anyMatch(c -> c == '*' || c == '?' || c == '\\') ? KEY_PREFIX + text : text;
    }

    public static boolean isKey(String name) {
        return name.startsWith(KEY_PREFIX);
    }

    /** A key or a channel, as its listener wrote it. */
    public static String written(String name) {
        return isKey(name) ? name.substring(KEY_PREFIX.length()) : name;
    }

    public static ChannelPattern ofKey(String key) {
        return new ChannelPattern(written(key));
    }

    public String text() {
        return text;
    }

    /** What all its channels start with. */
    String prefix() {
        return new String(tokens, 0, (int)
                IntStream.of(tokens).takeWhile(token -> token >= 0).count());
    }

    /** It follows all places in the pattern at once, so it reads each character once and never goes back. */
    public boolean matches(String channel) {
        long places = reach(0);
        for (int i = 0; i < channel.length() && places != 0; ) {
            int character = channel.codePointAt(i);
            places = advance(places, character);
            i += Character.charCount(character);
        }
        return includesEnd(places);
    }

    /** If this is true, it matches every channel that the other does. It misses rare cases, such as {@code ?*} and {@code *a}. */
    boolean covers(ChannelPattern other) {
        long places = reach(0);
        for (int i = 0; i < other.tokens.length && places != 0; i++) {
            places = advance(places, other.tokens[i]);
        }
        return includesEnd(places);
    }

    /** Whether some name matches both. */
    boolean overlaps(ChannelPattern other) {
        long places = reach(0);
        for (int i = 0; i < other.tokens.length && places != 0; i++) {
            int token = other.tokens[i];
            if (token == MANY) {
                places = -Long.lowestOneBit(places) & (-1L >>> (LONGEST - tokens.length));
            } else {
                places = advance(places, expected -> token == ONE || expected == ONE || expected == token);
            }
        }
        return includesEnd(places);
    }

    private long advance(long places, int token) {
        return advance(places, expected -> expected == token || (expected == ONE && token != MANY));
    }

    private long advance(long places, IntPredicate accepts) {
        long next = 0;
        for (long left = places & ~(1L << tokens.length); left != 0; left &= left - 1) {
            int place = Long.numberOfTrailingZeros(left);
            next |= tokens[place] == MANY ? reach(place) : accepts.test(tokens[place]) ? reach(place + 1) : 0;
        }
        return next;
    }

    /** A place, and the one after it if what stands there may be empty. */
    private long reach(int place) {
        return (place < tokens.length && tokens[place] == MANY ? 3L : 1L) << place;
    }

    private boolean includesEnd(long places) {
        return (places >>> tokens.length & 1) != 0;
    }
}
