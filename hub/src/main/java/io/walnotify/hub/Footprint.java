package io.walnotify.hub;

/** Estimates how much heap an array takes. */
public final class Footprint {
    private static final int SHARES_A_REGION = 256 * 1024;
    private static final long REGION = Math.max(1 << 20, Runtime.getRuntime().maxMemory() / 1024);

    private Footprint() {}

    /** The G1 collector gives a large array whole regions of its own, so 530 kB can take a megabyte. */
    public static long ofArray(long length) {
        return length < SHARES_A_REGION ? length : length + Math.min(length, REGION);
    }
}
