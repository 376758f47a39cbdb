package io.walnotify;

import java.util.Random;

/** Checks a property under fixed seeds, and names the seed that breaks it. */
public final class Seeds {
    /** Asserts something about inputs that it draws from the generator. */
    public interface Property {
        void check(Random random) throws Exception;
    }

    private Seeds() {}

    public static void check(int runs, Property property) {
        for (int run = 1; run <= runs; run++) {
            // Neighbouring seeds would start with nearly the same values.
            long seed = run * 0x9E3779B97F4A7C15L;
            try {
                property.check(new Random(seed));
            } catch (Exception | AssertionError e) {
                throw new AssertionError("With seed " + seed + ": " + e, e);
            }
        }
    }
}
