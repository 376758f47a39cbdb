package io.walnotify.bench.report;

import java.util.Map;

/**
 * The rates of a contender's runs, and what they cost together.
 *
 * @param cpu the microseconds of processor time that each part took for each notification
 */
public record Measured(Sample rate, Map<String, Double> cpu) {}
