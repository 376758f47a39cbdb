package io.walnotify;

/**
 * A position with nothing to deliver: where the stream starts, the end of a transaction, or how far the log has moved
 * on without a notification. Store and confirm these too, or a quiet channel makes the slot retain WAL.
 */
public record Progress(Position position) implements Event {
    @Override
    public int footprint() {
        return 96;
    }
}
