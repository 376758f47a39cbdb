package io.walnotify.log;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.walnotify.reader.MalformedException;
import io.walnotify.reader.NotifyData;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Turns a batch into the text of one or more Kafka records, and back. Each part is
 *
 * <pre>
 * version checksum part/parts base64
 * </pre>
 *
 * <p>The text goes into a header, where the converters and most transforms that are meant for the channels' topics leave it
 * alone. An instance puts together the parts of one partition, to which the connectors of several databases may write at once.
 */
public final class LogParts {
    public static final String HEADER = "walnotify.log";

    private static final int VERSION = 2;
    private static final Pattern START = Pattern.compile("(\\d{1,4}) (\\p{XDigit}{8}) (\\d{1,5})/(\\d{1,5}) ");
    private static final int LONGEST_START = 32;

    /** More than a batch that ends with the largest notification. */
    private static final int LONGEST_BATCH = 2 * NotifyData.MAX_LENGTH;

    /** A connector that has died inside a batch leaves it unfinished, so the oldest go when there are this many. */
    private static final int MOST_UNFINISHED = 256;

    /** A whole batch, and the offset of the record that had its first part. */
    public record Joined(LogBatch batch, long offset) {}

    private static final class Unfinished {
        final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        final long offset;
        int nextPart = 1;

        Unfinished(long offset) {
            this.offset = offset;
        }
    }

    /** By checksum, the one that was added to last at the end. */
    private final Map<String, Unfinished> unfinished = new LinkedHashMap<>();

    /** No part has more than {@code maxLength} characters. */
    public static List<String> of(LogBatch batch, int maxLength) {
        byte[] bytes = batch.encode();
        String checksum = checksumOf(bytes);
        int size = (maxLength - LONGEST_START) / 4 * 3;
        int parts = (bytes.length + size - 1) / size;
        return IntStream.range(0, parts)
                .mapToObj(part -> VERSION + " " + checksum + " " + (part + 1) + "/" + parts + " "
                        + Base64.getEncoder().encodeToString(Arrays.copyOfRange(bytes, part * size, (int)
                                Math.min(bytes.length, (part + 1L) * size))))
                .toList();
    }

    /**
     * Takes the next part, and returns the batch that it completes, if any. A part that is out of turn is passed over, since a
     * producer may repeat some, and a reader may start anywhere. A batch that is lost in this way shows as a hole.
     */
    public @Nullable Joined add(byte[] part, long offset) throws MalformedException {
        Matcher start = START.matcher(new String(part, 0, Math.min(part.length, LONGEST_START), ISO_8859_1));
        if (!start.lookingAt()) {
            throw new MalformedException("its header " + HEADER + " is not as the connector made it");
        }
        int format = Integer.parseInt(start.group(1));
        if (format < 1 || format > VERSION) {
            throw new MalformedException("it has format " + format + ", which needs a newer walnotify");
        }
        String checksum = start.group(2);
        int number = Integer.parseInt(start.group(3));
        Unfinished batch = number == 1 ? new Unfinished(offset) : unfinished.get(checksum);
        if (batch == null || number != batch.nextPart) {
            return null;
        }
        unfinished.remove(checksum);
        try {
            batch.bytes.writeBytes(Base64.getDecoder().decode(Arrays.copyOfRange(part, start.end(), part.length)));
        } catch (IllegalArgumentException e) {
            throw new MalformedException("its content is not Base64", e);
        }
        if (batch.bytes.size() > LONGEST_BATCH) {
            throw new MalformedException("it belongs to a batch that is longer than any that the connector writes");
        }
        if (batch.nextPart++ < Integer.parseInt(start.group(4))) {
            keep(checksum, batch);
            return null;
        }
        byte[] bytes = batch.bytes.toByteArray();
        if (!checksumOf(bytes).equals(checksum)) {
            throw new MalformedException("its checksum is wrong");
        }
        return new Joined(LogBatch.decode(format, bytes), batch.offset);
    }

    private void keep(String checksum, Unfinished batch) {
        unfinished.put(checksum, batch);
        while (unfinished.size() > MOST_UNFINISHED
                || unfinished.values().stream()
                                .mapToLong(each -> each.bytes.size())
                                .sum()
                        > 2L * LONGEST_BATCH) {
            unfinished.remove(unfinished.keySet().iterator().next());
        }
    }

    private static String checksumOf(byte[] bytes) {
        CRC32C crc = new CRC32C();
        crc.update(bytes);
        return HexFormat.of().toHexDigits((int) crc.getValue());
    }
}
