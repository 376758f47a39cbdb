package io.walnotify.bench.report;

/**
 * One comparison.
 *
 * @param unit of a rate more is better, and of anything else less
 * @param charted whether it is one of the main comparisons, which the chart shows
 */
public record Row(String workload, String unit, String peerName, Sample peer, Sample product, boolean charted) {
    /** walnotify's figure over the peer's. */
    double ratio() {
        return product.median() / peer.median();
    }

    /** How many times better than the peer walnotify is. */
    double advantage() {
        return unit.equals("tps") || unit.endsWith("/s") ? ratio() : 1 / ratio();
    }
}
