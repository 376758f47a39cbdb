package io.walnotify.sandbox;

import java.util.List;
import java.util.Map;

/**
 * What a sandbox's servers are set up for. A server's own settings and JVM options override these.
 *
 * @param superuserSecret {@link Postgres#PASSWORD} as initdb takes it: plain, or already hashed
 */
public record Tuning(
        List<String> jvmOptions,
        Map<String, String> kafkaSettings,
        Map<String, String> postgresSettings,
        String superuserSecret) {
    /** The servers' own defaults, as a measurement needs them. */
    public static final Tuning STOCK = new Tuning(List.of(), Map.of(), Map.of(), Postgres.PASSWORD);

    /** The least work, for servers that run briefly and are then deleted. */
    public static final Tuning SHORT_LIVED = new Tuning(
            // These JVMs would not earn back the time of the optimizing compiler.
            List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"),
            // An idle controller would otherwise write and sync a record twice a second.
            Map.of("metadata.max.idle.interval.ms", "0"),
            // Without fsync a killed server still loses nothing, since the kernel has what it wrote.
            Map.of("fsync", "off", "wal_init_zero", "off"),
            // The client of each login repeats the hash, so it has one iteration in place of 4,096.
            "SCRAM-SHA-256$1:d2Fsbm90aWZ5LXNhbHQxNg==$"
                    + "ur1WGlZeJxW0QTB0MkexujAxpKULpvmctwFETyaPlog=:avC1Qf3b1vIaW2uynGHywr2/F6gNRAVzTdAVkmV2Zak=");
}
