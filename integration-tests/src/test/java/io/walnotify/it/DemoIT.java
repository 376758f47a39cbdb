package io.walnotify.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Program;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;

@Execution(ExecutionMode.CONCURRENT)
@ResourceLock(Shared.JVM_STARTS)
class DemoIT {
    @Test
    void theDemoChecksWhatItReceived() {
        Program demo = Cli.start(Map.of(), "demo", "--once");
        // It starts several servers in turn, each of which may take as long as the usual limit.
        demo.awaitExit(Wait.LIMIT.multipliedBy(3));
        assertThat(Cli.finish(demo).assertSucceeded())
                .contains(
                        "on the hot standby:\n  the shop is open",
                        "walnotify.orders",
                        "walnotify.shipments  {\"order\": 1, \"status\": \"shipped\"}",
                        "arrived once and in order",
                        "6 x cup",
                        "could read all 3 orders",
                        "heard parcel 3",
                        "cut off missed nothing",
                        "heard price 3",
                        "missed nothing in the deploy");
    }
}
