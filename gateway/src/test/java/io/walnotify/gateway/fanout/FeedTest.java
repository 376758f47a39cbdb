package io.walnotify.gateway.fanout;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.WalNotifyException;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.source.Hear;
import io.walnotify.gateway.source.NotificationSource;
import io.walnotify.gateway.source.SourceEvent;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Supplier;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class FeedTest {
    private final CompletableFuture<Throwable> failure = new CompletableFuture<>();
    private final BlockingQueue<Supplier<SourceEvent>> script = new LinkedBlockingQueue<>();

    @AutoClose
    private final Feed feed =
            new Feed(new QueuedSource(), new FanOutLimits(1 << 20, 32 << 20), Hear.WAL, null, failure::complete);

    @Test
    void aSourceThatFailsAtTheStartFailsTheStart() {
        script.add(() -> {
            throw new WalNotifyException(WalNotifyException.Kind.PASSWORD, "wrong password");
        });

        assertThatThrownBy(feed::start).hasMessage("wrong password");
        assertThat(failure).isNotDone();
    }

    @Test
    void aSourceThatIsWaitingLetsTheGatewayStartAndGivesTheCause() throws InterruptedException {
        script.add(() -> new SourceEvent.Unavailable(Cause.FEED_BROKEN, "A transaction is open."));

        var ready = feed.start();
        assertThat(feed.registry().outage(false)).isEqualTo("A transaction is open.");
        assertThat(ready).isNotDone();

        script.add(() -> ScriptedFeed.READY);
        assertThat(ready).succeedsWithin(Duration.ofMinutes(1));
        assertThat(feed.registry().outage(false)).isNull();
    }

    @Test
    void whateverEndsItsThreadIsReported() throws InterruptedException {
        OutOfMemoryError error = new OutOfMemoryError();
        script.add(() -> ScriptedFeed.READY);
        feed.start();

        script.add(() -> {
            throw error;
        });

        assertThat(failure).succeedsWithin(Duration.ofMinutes(1)).isSameAs(error);
    }

    private final class QueuedSource implements NotificationSource {
        @Override
        public List<SourceEvent> poll(Duration timeout) throws InterruptedException {
            return List.of(script.take().get());
        }

        @Override
        public StreamStatus status() {
            throw new UnsupportedOperationException();
        }

        @Override
        public void close() {}
    }
}
