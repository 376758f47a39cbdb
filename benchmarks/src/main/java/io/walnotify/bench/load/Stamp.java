package io.walnotify.bench.load;

import static java.nio.charset.StandardCharsets.US_ASCII;

/** A payload of 100 bytes that starts with its writer, its sequence number and the time when it was sent, in hex. */
public final class Stamp {
    public static final int LENGTH = 100;

    /** The same in SQL, for writer 0 and the sequence number {@code i}. */
    public static final String SQL = "rpad('0000' || lpad(to_hex(i), 8, '0') || repeat('0', 16), " + LENGTH + ", 'x')";

    private static final byte[] DIGITS = "0123456789abcdef".getBytes(US_ASCII);

    private Stamp() {}

    public static void write(byte[] bytes, int at, int writer, int sequence, long nanoTime) {
        put(bytes, at, 4, writer);
        put(bytes, at + 4, 8, sequence);
        put(bytes, at + 12, 16, nanoTime);
    }

    static int writer(byte[] bytes, int at) {
        return (int) get(bytes, at, 4);
    }

    static int sequence(byte[] bytes, int at) {
        return (int) get(bytes, at + 4, 8);
    }

    public static long sent(byte[] bytes, int at) {
        return get(bytes, at + 12, 16);
    }

    private static void put(byte[] bytes, int at, int digits, long value) {
        for (int i = 0; i < digits; i++) {
            bytes[at + i] = DIGITS[(int) (value >>> (4 * (digits - 1 - i))) & 15];
        }
    }

    private static long get(byte[] bytes, int at, int digits) {
        long value = 0;
        for (int i = at; i < at + digits; i++) {
            value = 16 * value + Character.digit(bytes[i], 16);
        }
        return value;
    }
}
