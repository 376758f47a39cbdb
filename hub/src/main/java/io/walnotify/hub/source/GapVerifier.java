package io.walnotify.hub.source;

import io.walnotify.Gap;
import io.walnotify.Lsn;
import io.walnotify.hub.GapMarker;
import io.walnotify.reader.GapKey;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Tells the relay's gap markers from forged ones, and from copies of the relay's that are written again. */
public final class GapVerifier {
    private final @Nullable GapKey key;
    private final Lsn start;

    /** Only markers with a good signature come here, so it holds no more than the relays' channels. */
    private final Map<String, Lsn> lastSigned = new HashMap<>();

    /** Nobody listened before {@code start}, so a marker from before then is no reason to end anyone. */
    public GapVerifier(@Nullable GapKey key, Lsn start) {
        this.key = key;
        this.start = start;
    }

    public GapMarker check(Gap gap) {
        return GapMarker.of(
                gap,
                key == null
                        ? GapMarker.Trust.UNKNOWN
                        : verify(gap) ? GapMarker.Trust.VERIFIED : GapMarker.Trust.FORGED);
    }

    boolean verify(Gap gap) {
        Lsn signed = key == null ? null : key.signedAt(gap).orElse(null);
        if (signed == null
                || start.isAfter(signed)
                || !signed.isAfter(lastSigned.getOrDefault(gap.channel(), Lsn.ZERO))) {
            return false;
        }
        lastSigned.put(gap.channel(), signed);
        return true;
    }
}
