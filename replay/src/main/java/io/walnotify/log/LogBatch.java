package io.walnotify.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.Event;
import io.walnotify.Gap;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.reader.MalformedException;
import io.walnotify.reader.NotifyData;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * A stretch of a database's stream: every event after {@code from}, up to the position of the last.
 *
 * @param written when the connector wrote it, which is after all its events were committed
 */
public record LogBatch(String database, Instant written, Position from, List<Event> events) {
    private static final byte NOTIFY_DATA = 'N';
    private static final byte PROGRESS = 'P';

    /** Where the next batch starts. */
    public Position end() {
        return events.isEmpty() ? from : events.get(events.size() - 1).position();
    }

    /** A rejected record is written as its position alone, since no listener is sent one. */
    byte[] encode() {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (DataOutputStream out = new DataOutputStream(bytes)) {
            out.writeLong(from.systemId());
            write(database.getBytes(UTF_8), out);
            write(written, out);
            write(from, out);
            for (Event event : events) {
                write(event, out);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    private static void write(Event event, DataOutputStream out) throws IOException {
        out.write(event instanceof Notification || event instanceof Gap ? NOTIFY_DATA : PROGRESS);
        write(event.position(), out);
        if (event instanceof Notification sent) {
            NotifyData data = new NotifyData(
                    sent.pid(), sent.channel(), sent.payload(), sent.key(), sent.headers(), !sent.relayed(), false);
            write(sent.id(), sent.xid(), sent.time(), data, out);
        } else if (event instanceof Gap gap) {
            write(
                    gap.id(),
                    0,
                    gap.time(),
                    new NotifyData(0, gap.channel(), gap.reason(), null, Map.of(), true, true),
                    out);
        }
    }

    private static void write(String id, long xid, Instant time, NotifyData data, DataOutputStream out)
            throws IOException {
        write(id.getBytes(UTF_8), out);
        out.writeInt((int) xid);
        write(time, out);
        write(data.encode(), out);
    }

    private static void write(Position position, DataOutputStream out) throws IOException {
        out.writeInt(position.timeline());
        out.writeLong(position.lsn().value());
        out.writeLong(position.ordinal());
    }

    private static void write(Instant time, DataOutputStream out) throws IOException {
        out.writeLong(time.getEpochSecond() * 1_000_000 + time.getNano() / 1000);
    }

    private static void write(byte[] field, DataOutputStream out) throws IOException {
        out.writeInt(field.length);
        out.write(field);
    }

    static LogBatch decode(byte[] bytes) throws MalformedException {
        try {
            ByteBuffer in = ByteBuffer.wrap(bytes);
            long systemId = in.getLong();
            String database = new String(field(in), UTF_8);
            Instant written = time(in);
            Position from = position(systemId, in);
            List<Event> events = new ArrayList<>();
            while (in.hasRemaining()) {
                events.add(event(systemId, in));
            }
            return new LogBatch(database, written, from, events);
        } catch (BufferUnderflowException | IllegalArgumentException e) {
            throw new MalformedException("a batch ends inside a field, or has an impossible position", e);
        }
    }

    private static Event event(long systemId, ByteBuffer in) throws MalformedException {
        byte kind = in.get();
        Position position = position(systemId, in);
        if (kind == PROGRESS) {
            return new Progress(position);
        }
        if (kind != NOTIFY_DATA) {
            throw new MalformedException("an entry has the unknown kind " + kind);
        }
        String id = new String(field(in), UTF_8);
        long xid = Integer.toUnsignedLong(in.getInt());
        Instant time = time(in);
        byte[] record = field(in);
        return NotifyData.decode(record, record.length).toEvent(id, xid, time, position);
    }

    private static Position position(long systemId, ByteBuffer in) {
        return new Position(systemId, in.getInt(), new Lsn(in.getLong()), in.getLong());
    }

    private static Instant time(ByteBuffer in) {
        return Instant.EPOCH.plus(in.getLong(), ChronoUnit.MICROS);
    }

    private static byte[] field(ByteBuffer in) {
        int length = in.getInt();
        if (length < 0 || length > in.remaining()) {
            throw new BufferUnderflowException();
        }
        byte[] field = new byte[length];
        in.get(field);
        return field;
    }
}
