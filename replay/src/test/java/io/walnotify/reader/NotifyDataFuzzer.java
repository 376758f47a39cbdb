package io.walnotify.reader;

import com.code_intelligence.jazzer.junit.FuzzTest;
import java.util.stream.Stream;
import org.junit.jupiter.params.provider.MethodSource;

/** Only the full run names this class, and has Jazzer search for inputs. */
class NotifyDataFuzzer {
    static Stream<byte[]> anyBytesAreMalformedOrMeanExactlyThemselves() {
        return Stream.concat(NotifyDataTest.format1(), NotifyDataTest.format2())
                .map(golden -> ((NotifyData) golden.get()[1]).encode());
    }

    @MethodSource
    @FuzzTest(maxDuration = "1m")
    void anyBytesAreMalformedOrMeanExactlyThemselves(byte[] bytes) {
        NotifyDataTest.assertMalformedOrFaithful(bytes == null ? new byte[0] : bytes);
    }
}
