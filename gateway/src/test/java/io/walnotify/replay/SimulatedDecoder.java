package io.walnotify.replay;

import io.walnotify.DatabaseUrl;
import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.SlotName;
import io.walnotify.reader.SystemIdentity;
import io.walnotify.reader.Timelines;
import io.walnotify.reader.WalMessage;
import java.time.Clock;
import java.util.ArrayList;
import java.util.List;

/** The reader's own checks and its replay, for a simulation that stands in for the walsender. */
public final class SimulatedDecoder {
    private final Position start;
    private final ResumeCheck check;
    private final Replayer replayer;
    private final List<Event> events = new ArrayList<>();
    private final Lsn from;
    private boolean started;

    /** Throws as a stream does if the server cannot go on from the position. */
    public SimulatedDecoder(
            Position start, Lsn slot, SystemIdentity server, boolean standby, DatabaseUrl url, Clock clock) {
        this.start = start;
        ContinuityCheck continuity = new ContinuityCheck(new SlotName("simulated"), url);
        continuity.requireHistory(start, server, standby);
        check = new ResumeCheck(start, slot, continuity);
        replayer = new Replayer(start, server.timelines(), clock, events::add);
        from = slot.max(ResumeCheck.startOf(start));
    }

    /** Where the walsender starts. */
    public Lsn from() {
        return from;
    }

    public boolean hasStarted() {
        return started;
    }

    public List<Event> decode(List<WalMessage> messages, Timelines timelines) {
        events.clear();
        List<WalMessage> beyond = check.skip(messages);
        if (check.isDone() && !started) {
            started = true;
            events.add(new Progress(start));
        }
        replayer.setTimelines(timelines);
        beyond.forEach(replayer::accept);
        replayer.reportProgress();
        return List.copyOf(events);
    }
}
