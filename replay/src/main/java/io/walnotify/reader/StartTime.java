package io.walnotify.reader;

import java.math.BigDecimal;
import java.time.Instant;
import java.time.temporal.ChronoUnit;

/** When a server was started, to the microsecond. Nothing else that every role may read tells two replicas apart. */
public final class StartTime {
    /** Its text is the same under any session's settings. */
    public static final String SQL = "extract(epoch FROM pg_catalog.pg_postmaster_start_time())";

    private StartTime() {}

    public static Instant parse(String text) {
        return Instant.EPOCH.plus(new BigDecimal(text).movePointRight(6).longValue(), ChronoUnit.MICROS);
    }
}
