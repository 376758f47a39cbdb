package io.walnotify.hub.source;

import io.walnotify.WalNotifyException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Has a source connect again after each break, with a pause that grows while it keeps failing. */
public final class Supervisor {
    private static final Logger LOG = LoggerFactory.getLogger(Supervisor.class);
    private static final Duration FIRST_RETRY = Duration.ofMillis(250);
    private static final Duration LONGEST_RETRY = Duration.ofSeconds(1);

    private enum Stage {
        /** Any failure most likely means a wrong setting. */
        STARTING,
        /** It has said what it is waiting for, and only a refusal means a wrong setting. */
        WAITING,
        READY_ONCE,
        /** It is not the gateway's own database's, so no failure stops the gateway. Its listeners are told instead. */
        OF_OTHER_DATABASE
    }

    private final Source source;
    private final String subject;
    private Stage stage;
    private Duration retry = FIRST_RETRY;
    private String logged = "";

    public Supervisor(Source source) {
        this(source, "", Stage.STARTING);
    }

    private Supervisor(Source source, String subject, Stage stage) {
        this.source = source;
        this.subject = subject;
        this.stage = stage;
    }

    /** One that never throws. Its lines in the log start with {@code subject}. */
    public static Supervisor ofOtherDatabase(Source source, String subject) {
        return new Supervisor(source, subject, Stage.OF_OTHER_DATABASE);
    }

    /** As {@link Source#step}, but it throws only if the source cannot start. */
    public Pause step(Duration timeout, List<SourceEvent> out) throws InterruptedException {
        Pause pause;
        try {
            pause = source.step(timeout, out);
        } catch (WalNotifyException e) {
            if (stage == Stage.STARTING
                    || (stage == Stage.WAITING && e.kind() != WalNotifyException.Kind.UNAVAILABLE)) {
                throw e;
            }
            Optional<String> outage = source.broke(e);
            boolean lasts = stage == Stage.OF_OTHER_DATABASE
                    && e.kind() != WalNotifyException.Kind.UNAVAILABLE
                    && e.kind() != WalNotifyException.Kind.GAP;
            outage.ifPresent(reason -> out.add(new SourceEvent.Unavailable(
                    reason, lasts ? SourceEvent.Outlook.NEEDS_OPERATOR : SourceEvent.Outlook.PASSING)));
            log(outage.map(reason -> "The feed is down: " + reason).orElse("Notifications wait. " + e.getMessage()));
            pause = new Pause.For(retry);
            retry = Collections.min(List.of(retry.multipliedBy(2), LONGEST_RETRY));
            return pause;
        }
        for (SourceEvent event : out) {
            if (event instanceof SourceEvent.Ready || event instanceof SourceEvent.Absent) {
                stage = stage == Stage.OF_OTHER_DATABASE ? stage : Stage.READY_ONCE;
            } else if (event instanceof SourceEvent.Unavailable && stage == Stage.STARTING) {
                stage = Stage.WAITING;
            }
        }
        if (!logged.isEmpty() && source.status().connected()) {
            retry = FIRST_RETRY;
            logged = "";
        }
        return pause;
    }

    private void log(String line) {
        if (!line.equals(logged)) {
            LOG.warn("{}{}", subject, line);
        }
        logged = line;
    }
}
