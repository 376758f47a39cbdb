package io.walnotify.replay;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Guarantee 3: remembers the records of one transaction, so that an equal one is not delivered again.
 *
 * <p>It keeps 128 bits of each record's SHA-256, and only of the first {@link #LIMIT} distinct ones. What is folded
 * thus depends on nothing but the transaction's records, and a resume that reads them again folds the same.
 */
final class Folding {
    static final int LIMIT = 250_000;

    private record Digest(long high, long low) {}

    private final MessageDigest sha256;
    private Set<Digest> seen = new HashSet<>();
    private byte @Nullable [] first;

    Folding() {
        try {
            sha256 = MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JVM has SHA-256", e);
        }
    }

    boolean isRepeat(byte[] record) {
        // Most transactions have one record, which is never hashed.
        if (first == null) {
            first = record;
            return false;
        }
        if (seen.isEmpty()) {
            seen.add(digest(first));
        }
        Digest digest = digest(record);
        return seen.size() < LIMIT ? !seen.add(digest) : seen.contains(digest);
    }

    void endTransaction() {
        first = null;
        if (!seen.isEmpty()) {
            seen = new HashSet<>();
        }
    }

    private Digest digest(byte[] record) {
        ByteBuffer hash = ByteBuffer.wrap(sha256.digest(record));
        return new Digest(hash.getLong(), hash.getLong());
    }
}
