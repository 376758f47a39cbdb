package io.walnotify.hub.wiring;

import io.walnotify.SlotName;
import io.walnotify.hub.keeper.SubscriptionLimits;
import java.time.Duration;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * What a gateway keeps for listeners that resume, and where it gets that back from after a restart.
 *
 * @param length zero for no history
 * @param size the bytes of heap that it may take, or empty for a share of the heap
 * @param slot null for a temporary slot, or with {@code log}
 * @param log null if the gateway decodes the WAL itself
 */
public record HistoryOptions(
        Duration length,
        OptionalLong size,
        @Nullable SlotName slot,
        @Nullable NotificationLogReader log,
        SubscriptionLimits subscriptions) {}
