package io.walnotify.bench.load;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;

import io.walnotify.gateway.protocol.Message;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Clients that each run a prepared statement in autocommit mode, with a channel as $1 and a {@link Stamp} as $2. */
public final class Writers implements AutoCloseable {
    private static final byte[] SYNC = Message.of('S').build().encode();

    private final Connections connections = new Connections();
    private final List<Writer> writers = new ArrayList<>();
    private int busy;
    private long end = System.nanoTime();

    public Writers(Endpoint server, int count, String sql, IntFunction<String> channelOf) throws IOException {
        for (int i = 0; i < count; i++) {
            writers.add(new Writer(i, sql, channelOf.apply(i)));
            connections.open(server, writers.get(i));
        }
        busy = count;
        finish();
    }

    /** Has each writer send its next statement as soon as the last is answered. Returns how many committed. */
    public long flood(Duration length) throws IOException {
        long before = sent();
        end = System.nanoTime() + length.toNanos();
        for (Writer writer : writers) {
            writer.send(System.nanoTime());
        }
        busy = writers.size();
        finish();
        return sent() - before;
    }

    /** Has the writers take turns to send at a fixed rate. A statement that is late bears the time when it was due. */
    public void pace(int perSecond, Duration length) throws IOException {
        long start = System.nanoTime();
        int turn = 0;
        for (long due = start; due - start < length.toNanos(); due += 1_000_000_000 / perSecond) {
            Writer writer = writers.get(turn++ % writers.size());
            while (writer.waiting) {
                connections.pump();
            }
            long early = due - System.nanoTime();
            LockSupport.parkNanos(early);
            busy++;
            writer.send(early > 0 ? System.nanoTime() : due);
        }
        finish();
    }

    public void sendOne(long stampedTime) throws IOException {
        busy = 1;
        writers.get(0).send(stampedTime);
        finish();
    }

    public int count() {
        return writers.size();
    }

    public int sent(int writer) {
        return writers.get(writer).sequence;
    }

    public long sent() {
        return writers.stream().mapToLong(writer -> writer.sequence).sum();
    }

    private void finish() throws IOException {
        while (busy > 0) {
            connections.pump();
        }
    }

    @Override
    public void close() throws IOException {
        connections.close();
    }

    private static byte[] join(byte[]... parts) {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        Stream.of(parts).forEach(all::writeBytes);
        return all.toByteArray();
    }

    private final class Writer implements Connections.Handler {
        private final int id;
        private final byte[] prepare;
        private final byte[] execute;
        private final int stampAt;
        private Connections.@Nullable Connection connection;
        private int sequence;
        private boolean waiting;

        Writer(int id, String sql, String channel) {
            this.id = id;
            int text = 25;
            prepare = join(
                    Message.of('P')
                            .raw("s")
                            .raw(sql)
                            .int16(2)
                            .int32(text)
                            .int32(text)
                            .build()
                            .encode(),
                    SYNC);
            byte[] bind = Message.of('B')
                    .raw("")
                    .raw("s")
                    .int16(0)
                    .int16(2)
                    .int32(channel.length())
                    .bytes(channel.getBytes(US_ASCII))
                    .int32(Stamp.LENGTH)
                    .bytes("x".repeat(Stamp.LENGTH).getBytes(US_ASCII))
                    .int16(0)
                    .build()
                    .encode();
            stampAt = bind.length - 2 - Stamp.LENGTH;
            execute = join(bind, Message.of('E').raw("").int32(0).build().encode(), SYNC);
        }

        @Override
        public void ready(Connections.Connection ready) throws IOException {
            long now = System.nanoTime();
            waiting = false;
            if (connection == null) {
                connection = ready;
                ready.send(prepare);
            } else if (now - end < 0) {
                send(now);
            } else {
                busy--;
            }
        }

        void send(long nanoTime) throws IOException {
            waiting = true;
            Stamp.write(execute, stampAt, id, sequence++, nanoTime);
            requireNonNull(connection).send(execute);
        }
    }
}
