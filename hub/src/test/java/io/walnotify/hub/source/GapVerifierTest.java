package io.walnotify.hub.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.Gap;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.reader.GapKey;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GapVerifierTest {
    /** As a released relay writes it: the HMAC is that of "7", "0/200", "c" and "away", joined by NUL. */
    private static final String GOLDEN =
            "away [signature 1 0/200 99c9177ecedcd117408e8b387f8b3260d68c0e6439d3ac69288ad06810adeccb]";

    private static final String SECRET = "0123456789abcdef";

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(strings = {"%s", "%s\n", "%s\r\n", " %s \n\n"})
    void aSignatureIsTheSameHoweverTheKeyFileEnds(String file) throws IOException {
        assertThat(key(file.formatted(SECRET)).sign(7, new Lsn(0x200), "c", "away"))
                .isEqualTo(GOLDEN);
    }

    @Test
    void aMarkerIsAcceptedOnce() throws IOException {
        GapVerifier verifier = new GapVerifier(key(SECRET), new Lsn(0x100));

        assertThat(verifier.verify(gap(7, "c", GOLDEN))).isTrue();
        assertThat(verifier.verify(gap(7, "c", GOLDEN))).isFalse();
        assertThat(verifier.verify(gap(7, "c", key(SECRET).sign(7, new Lsn(0x201), "c", "away"))))
                .isTrue();
    }

    @Test
    void nothingOfAMarkerCanBeChanged() throws IOException {
        GapVerifier verifier = new GapVerifier(key(SECRET), new Lsn(0x100));

        assertThat(List.of(
                        gap(8, "c", GOLDEN),
                        gap(7, "d", GOLDEN),
                        gap(7, "c", "x" + GOLDEN),
                        gap(7, "c", GOLDEN.replace("0/200", "0/300")),
                        gap(7, "c", "away")))
                .noneMatch(verifier::verify);
    }

    @Test
    void aMarkerNeedsTheSameKeyAndMustNotBeOlderThanTheFeed() throws IOException {
        assertThat(List.of(
                        new GapVerifier(null, Lsn.ZERO),
                        new GapVerifier(key(SECRET + "x"), Lsn.ZERO),
                        new GapVerifier(key(SECRET), new Lsn(0x201))))
                .noneMatch(verifier -> verifier.verify(gap(7, "c", GOLDEN)));
    }

    @Test
    void aKeyThatIsShortOrMissingIsRefusedWithoutBeingShown() {
        assertThatThrownBy(() -> key("hunter2"))
                .hasMessageContaining("16 to 4096 bytes")
                .hasMessageNotContaining("hunter2");
        assertThatThrownBy(() -> GapKey.read(folder.resolve("none"))).hasMessageContaining("Cannot read the gap key");
    }

    private GapKey key(String content) throws IOException {
        return GapKey.read(Files.writeString(folder.resolve("key"), content));
    }

    private static Gap gap(long systemId, String channel, String reason) {
        return new Gap("id", channel, reason, Instant.EPOCH, new Position(systemId, 1, new Lsn(0x400), 1));
    }
}
