package io.walnotify.gateway.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.UnpooledByteBufAllocator;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Hands out buffers, and fails the test that leaves one unreleased. Netty's own detector only logs, and only after a
 * garbage collection; at paranoid its log says where the buffer was last touched.
 */
final class Buffers implements AfterEachCallback {
    private final UnpooledByteBufAllocator allocator = new UnpooledByteBufAllocator(true);

    ByteBuf of(byte[] bytes) {
        return allocator.directBuffer(bytes.length + 1).writeBytes(bytes);
    }

    /** The bytes cut at random places, with empty parts among them. */
    static List<byte[]> split(byte[] bytes, Random random) {
        int largest = 1 << random.nextInt(10);
        List<byte[]> parts = new ArrayList<>();
        for (int at = 0; at < bytes.length; ) {
            int end = Math.min(bytes.length, at + random.nextInt(largest + 1));
            parts.add(Arrays.copyOfRange(bytes, at, end));
            at = end;
        }
        return parts;
    }

    @Override
    public void afterEach(ExtensionContext context) {
        assertThat(allocator.metric().usedDirectMemory()).as("bytes leaked").isZero();
    }
}
