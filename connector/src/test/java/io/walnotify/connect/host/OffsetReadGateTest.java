package io.walnotify.connect.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class OffsetReadGateTest {
    @Test
    void aReadStartsBetweenTransactionsAndItsWaitForKafkaHoldsNoneBack() throws InterruptedException {
        OffsetReadGate gate = new OffsetReadGate();
        CompletableFuture<Boolean> flushed = new CompletableFuture<>();
        CompletableFuture<String> answer = new CompletableFuture<>();
        Thread reader = new Thread(() -> gate.read(() -> {
            flushed.complete(true);
            return answer.join();
        }));

        gate.beginTransaction();
        reader.start();
        await().until(() -> reader.getState() == Thread.State.WAITING);
        assertThat(flushed).isNotDone();

        gate.endTransaction();
        gate.beginTransaction();
        assertThat(flushed).isDone();
        answer.complete("offset");
        reader.join();
    }
}
