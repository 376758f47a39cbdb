package io.walnotify.bench;

import io.walnotify.bench.report.Sample;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * How each contender is measured.
 *
 * @param jvmOptions for the gateway and the workers, to profile them
 */
record Method(Duration run, int runs, List<String> jvmOptions) {
    /** One run. */
    @FunctionalInterface
    interface Trial<T> {
        T run() throws IOException;
    }

    /** Twice a run: on busy processors the JIT compiler takes that long. */
    Duration warmUp() {
        return run.multipliedBy(2);
    }

    <T> List<T> repeat(Trial<T> trial) throws IOException {
        List<T> results = new ArrayList<>();
        for (int i = 0; i < runs; i++) {
            results.add(trial.run());
        }
        return results;
    }

    /** Has the contenders take turns, run by run, after a round that is not counted. Gives each one's results. */
    <T> List<List<T>> inTurn(List<Trial<T>> contenders) throws IOException {
        List<List<T>> results = new ArrayList<>();
        for (Trial<T> contender : contenders) {
            contender.run();
            results.add(new ArrayList<>());
        }
        for (int i = 0; i < runs * contenders.size(); i++) {
            results.get(i % contenders.size())
                    .add(contenders.get(i % contenders.size()).run());
        }
        return results;
    }

    List<Sample> samples(List<Trial<Double>> contenders) throws IOException {
        return inTurn(contenders).stream().map(Sample::new).toList();
    }

    Sample sample(Trial<Double> trial) throws IOException {
        return new Sample(repeat(trial));
    }

    /** Times work that returns how much it did, and gives that per second. */
    static double rate(Trial<Long> work) throws IOException {
        long start = System.nanoTime();
        return work.run() * 1e9 / (System.nanoTime() - start);
    }
}
