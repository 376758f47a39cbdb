package io.walnotify.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.walnotify.Event;
import io.walnotify.Gap;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.Provenance;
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
import org.jspecify.annotations.Nullable;

/**
 * A stretch of a database's stream: every event after {@code from}, up to the position of the last.
 *
 * @param written when the connector wrote it, which is after all its events were committed
 */
public record LogBatch(String database, Instant written, Position from, List<Event> events) {
    private static final byte NOTIFY_DATA = 'N';
    private static final byte PROGRESS = 'P';
    private static final byte SAME_PROVENANCE = '=';

    /** Where the next batch starts. */
    public Position end() {
        return events.isEmpty() ? from : events.get(events.size() - 1).position();
    }

    /** In the latest format. A rejected record is written as its position alone, since no listener is sent one. */
    byte[] encode() {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (DataOutputStream out = new DataOutputStream(bytes)) {
            out.writeLong(from.systemId());
            out.writeInt((int) requireNonNull(from.provenance()).database());
            write(database.getBytes(UTF_8), out);
            write(written, out);
            write(from, null, out);
            Position previous = from;
            for (Event event : events) {
                write(event, previous, out);
                previous = event.position();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    private static void write(Event event, Position previous, DataOutputStream out) throws IOException {
        out.write(event instanceof Notification || event instanceof Gap ? NOTIFY_DATA : PROGRESS);
        write(event.position(), previous.provenance(), out);
        if (event instanceof Notification sent) {
            write(sent.id(), sent.xid(), sent.time(), NotifyData.of(sent), out);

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

    private static void write(Position position, @Nullable Provenance previous, DataOutputStream out)
            throws IOException {
        out.writeInt(position.timeline());
        out.writeLong(position.lsn().value());
        out.writeLong(position.ordinal());
        Provenance provenance = requireNonNull(position.provenance());
        if (provenance.equals(previous)) {
            out.write(SAME_PROVENANCE);
        } else {
            out.write(provenance.kind().letter());
            out.writeLong(provenance.lsn().value());
            out.writeLong(provenance.stamp());
        }
    }

    private static void write(Instant time, DataOutputStream out) throws IOException {
        out.writeLong(time.getEpochSecond() * 1_000_000 + time.getNano() / 1000);
    }

    private static void write(byte[] field, DataOutputStream out) throws IOException {
        out.writeInt(field.length);
        out.write(field);
    }

    static LogBatch decode(int format, byte[] bytes) throws MalformedException {
        try {
            return new Decoder(ByteBuffer.wrap(bytes)).batch(format);
        } catch (BufferUnderflowException | IllegalArgumentException e) {
            throw new MalformedException("a batch ends inside a field, or has an impossible position", e);
        }
    }

    private static final class Decoder {
        private final ByteBuffer in;
        private final long systemId;

        /** That of the last position. Format 1 has none. */
        private @Nullable Provenance provenance;

        Decoder(ByteBuffer in) {
            this.in = in;
            systemId = in.getLong();
        }

        LogBatch batch(int format) throws MalformedException {
            provenance = format == 1 ? null : Provenance.start(Integer.toUnsignedLong(in.getInt()), Lsn.ZERO);
            String database = new String(field(), UTF_8);
            Instant written = time();
            Position from = position();
            List<Event> events = new ArrayList<>();
            while (in.hasRemaining()) {
                events.add(event());
            }
            return new LogBatch(database, written, from, events);
        }

        private Event event() throws MalformedException {
            byte kind = in.get();
            Position position = position();
            if (kind == PROGRESS) {
                return new Progress(position);
            }
            if (kind != NOTIFY_DATA) {
                throw new MalformedException("an entry has the unknown kind " + kind);
            }
            String id = new String(field(), UTF_8);
            long xid = Integer.toUnsignedLong(in.getInt());
            Instant time = time();
            byte[] record = field();
            return NotifyData.decode(record, record.length).toEvent(id, xid, time, position);
        }

        private Position position() {
            return new Position(systemId, in.getInt(), new Lsn(in.getLong()), in.getLong(), provenance());
        }

        private @Nullable Provenance provenance() {
            if (provenance != null) {
                byte kind = in.get();
                if (kind != SAME_PROVENANCE) {
                    provenance = new Provenance(
                            provenance.database(),
                            Provenance.Kind.of((char) kind),
                            new Lsn(in.getLong()),
                            in.getLong());
                }
            }
            return provenance;
        }

        private Instant time() {
            return Instant.EPOCH.plus(in.getLong(), ChronoUnit.MICROS);
        }

        private byte[] field() {
            int length = in.getInt();
            if (length < 0 || length > in.remaining()) {
                throw new BufferUnderflowException();
            }
            byte[] field = new byte[length];
            in.get(field);
            return field;
        }
    }
}
