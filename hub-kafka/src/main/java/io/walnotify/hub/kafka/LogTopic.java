package io.walnotify.hub.kafka;

import static java.util.Objects.requireNonNull;

import io.walnotify.WalNotifyException;
import io.walnotify.hub.Clocks;
import io.walnotify.log.LogBatch;
import io.walnotify.log.LogParts;
import io.walnotify.reader.MalformedException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndTimestamp;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Reads one database's committed batches from the log topic. A call throws a {@link WalNotifyException} if Kafka fails. For one thread at a time. */
final class LogTopic implements AutoCloseable {
    /** A batch, with the offsets of its first record and of what follows its last. */
    record Stored(LogBatch batch, long offset, long next) {}

    /** The offsets of the first record that is retained, and of the end of those that are committed. */
    record Range(long start, long end) {}

    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    /** After a seek, the broker's answer to the earlier fetch has to be waited for. */
    static final Duration FETCH_WAIT = Duration.ofMillis(100);

    private final KafkaLog log;
    private final Clocks clocks;

    /** Lets another thread close the consumer. */
    private final Lock inUse = new ReentrantLock();

    private final Predicate<LogBatch> isOwn;
    private final TopicPartition partition;
    private final Consumer<byte[], byte[]> consumer;
    private Iterator<ConsumerRecord<byte[], byte[]>> fetched = Collections.emptyIterator();
    private LogParts parts = new LogParts();

    /** Where the last batch ended or the last seek went, or negative before the first seek. */
    private long offset = -1;

    private long foreignBatches;

    /** {@code isOwn} picks the batches of the database, since the connectors of several may share the topic. */
    LogTopic(KafkaLog log, Predicate<LogBatch> isOwn, Clocks clocks) {
        this.clocks = clocks;
        this.isOwn = isOwn;
        this.log = log;
        partition = new TopicPartition(log.topic(), 0);

        try {
            consumer = log.consumers().get();
            consumer.assign(List.of(partition));
        } catch (KafkaException e) {
            throw failure(e);
        }
    }

    boolean exists() throws InterruptedException {
        return call(() -> !consumer.partitionsFor(log.topic(), TIMEOUT).isEmpty());
    }

    Range range() throws InterruptedException {
        return call(() -> new Range(
                requireNonNull(
                        consumer.beginningOffsets(List.of(partition), TIMEOUT).get(partition)),
                requireNonNull(consumer.endOffsets(List.of(partition), TIMEOUT).get(partition))));
    }

    /** The offset of the first record that was written at or after a time, or else the end. */
    long offsetAt(Instant time) throws InterruptedException {
        long end = range().end();
        OffsetAndTimestamp found = call(() ->
                        consumer.offsetsForTimes(Map.of(partition, Math.max(0, time.toEpochMilli())), TIMEOUT))
                .get(partition);
        return found == null ? end : found.offset();
    }

    /** How many batches of other databases it has passed over. */
    long foreignBatches() {
        return foreignBatches;
    }

    /** Where to {@link #seek} in order to come back here. */
    long offset() {
        return offset;
    }

    /** Keeps what has been fetched ahead, if it is there already. */
    void seek(long next) {
        if (next != offset) {
            rewind(next);
        }
    }

    /** Reads everything from an offset again. */
    void rewind(long next) {
        consumer.seek(partition, next);
        fetched = Collections.emptyIterator();
        parts = new LogParts();
        offset = next;
    }

    /** Whether the last fetch showed more records, so that the next batch may be had without a wait. */
    boolean hasFetched() {
        return fetched.hasNext() || consumer.currentLag(partition).orElse(0) > 0;
    }

    /**
     * The next batch, or null if none is complete after one wait of at most the timeout.
     *
     * @throws MalformedException for a record that is not the connector's. The next call goes on after it
     */
    @Nullable
    Stored next(Duration timeout) throws InterruptedException, MalformedException {
        for (Duration wait = timeout; fetch(wait); wait = Duration.ZERO) {
            ConsumerRecord<byte[], byte[]> record = fetched.next();
            Header header = record.headers().lastHeader(LogParts.HEADER);
            try {
                if (header == null || header.value() == null) {
                    throw new MalformedException("it has no header " + LogParts.HEADER);
                }
                LogParts.Joined joined = parts.add(header.value(), record.offset());
                if (joined != null && !isOwn.test(joined.batch())) {
                    foreignBatches++;
                } else if (joined != null) {
                    Stored stored = new Stored(joined.batch(), joined.offset(), record.offset() + 1);
                    offset = stored.next();
                    return stored;
                }
            } catch (MalformedException e) {
                offset = record.offset() + 1;
                throw new MalformedException(
                        "The record at offset " + record.offset() + " of " + log + " cannot be read: " + e.getMessage()
                                + ".",
                        e);
            }
        }
        return null;
    }

    /** Whether there is a record, after waiting up to the timeout. */
    private boolean fetch(Duration timeout) throws InterruptedException {
        if (!fetched.hasNext()) {
            fetched = call(() -> consumer.poll(timeout).iterator());
        }
        return fetched.hasNext();
    }

    /** The next batch that ends before an offset which has been committed. It passes over what is malformed. */
    @Nullable
    Stored nextBefore(long end) throws InterruptedException {
        long deadline = clocks.nanoTime() + TIMEOUT.toNanos();
        while (fetched.hasNext() || call(() -> consumer.position(partition, TIMEOUT)) < end) {
            try {
                long foreign = foreignBatches;
                Stored stored = next(FETCH_WAIT);
                if (stored != null) {
                    return stored;
                }
                deadline = foreignBatches == foreign ? deadline : clocks.nanoTime() + TIMEOUT.toNanos();
            } catch (MalformedException e) {
                // If it stands in place of a batch, the next does not continue the last.
                deadline = clocks.nanoTime() + TIMEOUT.toNanos();
            }
            if (clocks.nanoTime() - deadline > 0) {
                throw failure(new TimeoutException());
            }
        }
        return null;
    }

    /** A batch that passes a test while the next does not, by bisection. The later batches must be those that fail it. */
    Optional<Stored> lastThat(Predicate<LogBatch> test, Range range) throws InterruptedException {
        Stored last = null;
        for (long low = range.start(), high = range.end(); low < high; ) {
            long middle = (low + high) >>> 1;
            seek(middle);
            Stored found = nextBefore(range.end());
            if (found != null && test.test(found.batch())) {
                last = found;
                low = found.next();
            } else {
                high = middle;
            }
        }
        return Optional.ofNullable(last);
    }

    private <T> T call(Supplier<T> request) throws InterruptedException {
        inUse.lockInterruptibly();
        try {
            return request.get();
        } catch (InterruptException e) {
            Thread.interrupted();
            throw new InterruptedException();
        } catch (KafkaException e) {
            offset = -1;
            throw failure(e);
        } finally {
            inUse.unlock();
        }
    }

    private WalNotifyException failure(KafkaException cause) {
        boolean heals = cause instanceof RetriableException || cause instanceof OffsetOutOfRangeException;
        String remedy = cause instanceof AuthorizationException
                ? " Grant the Kafka user Describe and Read on the topic."
                : " Check --kafka and --kafka-config.";
        return new WalNotifyException(
                heals ? WalNotifyException.Kind.UNAVAILABLE : WalNotifyException.Kind.OTHER,
                "Cannot read " + log + ": " + log.cause().apply(cause) + remedy,
                cause);
    }

    @Override
    public String toString() {
        return log.toString();
    }

    @Override
    public void close() {
        consumer.wakeup();
        inUse.lock();
        try {
            consumer.close(CloseOptions.timeout(Duration.ZERO));
        } finally {
            inUse.unlock();
        }
    }
}
