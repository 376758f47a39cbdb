package io.walnotify.bench.report;

/**
 * One comparison.
 *
 * @param unit {@code ms} for a latency, of which less is better; otherwise a rate
 * @param target the ratio that walnotify aims at, or zero for none
 */
public record Row(String workload, String unit, String peerName, Sample peer, Sample product, double target) {
    /** walnotify's figure over the peer's. */
    double ratio() {
        return product.median() / peer.median();
    }

    /** How many times better than the peer a ratio is. */
    double advantage(double ratio) {
        return unit.equals("ms") ? 1 / ratio : ratio;
    }

    String verdict() {
        if (target == 0) {
            return "";
        }
        return (unit.equals("ms") ? "≤ " : "≥ ")
                + Sample.figure(target)
                + (advantage(ratio()) >= advantage(target) ? ", met" : ", **missed**");
    }
}
