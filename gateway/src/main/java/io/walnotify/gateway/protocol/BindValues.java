package io.walnotify.gateway.protocol;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a Bind gives beyond its names.
 *
 * @param parameters the bytes of each, which for text are the same in both formats. A NULL is empty
 * @param resultFormats none for all as text, one for all columns, or one for each
 */
public record BindValues(List<Optional<byte[]>> parameters, List<Integer> resultFormats) {
    /** Those of a Query. */
    public static final BindValues NONE = new BindValues(List.of(), List.of());

    private static final int MOST = 64;

    /** Null if the message is not whole, is malformed, or has more than a few dozen values. */
    public static @Nullable BindValues of(Message bind) {
        Message.Reader fields = bind.read();
        fields.skipString();
        fields.skipString();
        ByteBuffer in = ByteBuffer.wrap(bind.body()).position(fields.position());
        try {
            list(in, in::getShort);
            List<Optional<byte[]>> parameters = list(in, () -> value(in));
            BindValues values = new BindValues(parameters, list(in, () -> (int) in.getShort()));
            return bind.isWhole() && !in.hasRemaining() ? values : null;
        } catch (BufferUnderflowException | IllegalArgumentException malformed) {
            return null;
        }
    }

    private static <T> List<T> list(ByteBuffer in, Supplier<T> item) {
        int count = in.getShort();
        if (count > MOST) {
            throw new IllegalArgumentException();
        }
        return Stream.generate(item).limit(count).toList();
    }

    private static Optional<byte[]> value(ByteBuffer in) {
        int length = in.getInt();
        if (length > in.remaining()) {
            throw new BufferUnderflowException();
        }
        if (length < 0) {
            return Optional.empty();
        }
        byte[] value = new byte[length];
        in.get(value);
        return Optional.of(value);
    }

    public boolean isBinary(int column) {
        return !resultFormats.isEmpty() && resultFormats.get(Math.min(column, resultFormats.size() - 1)) == 1;
    }

    public long footprint() {
        return 64L * resultFormats.size()
                + parameters.stream()
                        .mapToLong(
                                value -> 64 + value.map(bytes -> bytes.length).orElse(0))
                        .sum();
    }
}
