package io.walnotify.connect;

import java.util.Random;
import java.util.function.Consumer;

/** Checks a property under fixed seeds, and names the seed that breaks it. */
final class Seeds {
    private Seeds() {}

    static void check(int runs, Consumer<Random> property) {
        for (int run = 1; run <= runs; run++) {
            // Neighbouring seeds would start with nearly the same values.
            long seed = run * 0x9E3779B97F4A7C15L;
            try {
                property.accept(new Random(seed));
            } catch (RuntimeException | AssertionError e) {
                throw new AssertionError("With seed " + seed + ": " + e, e);
            }
        }
    }
}
