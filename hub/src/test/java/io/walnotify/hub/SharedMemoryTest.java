package io.walnotify.hub;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class SharedMemoryTest {
    @Test
    void aShareMayTakeWhatIsFreeAndGivesWayDownToAnEqualPart() {
        SharedMemory memory = new SharedMemory(() -> 900);
        SharedMemory.Share flooded = memory.open();
        SharedMemory.Share second = memory.open();
        SharedMemory.Share third = memory.open();
        assertThat(flooded.limit()).isEqualTo(900);

        flooded.setHeld(900);
        assertThat(second.limit()).isEqualTo(300);
        second.setHeld(300);
        third.setHeld(100);
        assertThat(flooded.limit()).isEqualTo(500);

        flooded.close();
        assertThat(second.limit()).isEqualTo(800);
    }
}
