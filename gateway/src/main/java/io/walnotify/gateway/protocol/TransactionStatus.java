package io.walnotify.gateway.protocol;

/** What a ReadyForQuery says of the session. */
public enum TransactionStatus {
    IDLE('I'),
    IN_TRANSACTION('T'),
    FAILED('E');

    private final char indicator;

    TransactionStatus(char indicator) {
        this.indicator = indicator;
    }

    static TransactionStatus of(int indicator) {
        return switch (indicator) {
            case 'I' -> IDLE;
            case 'T' -> IN_TRANSACTION;
            case 'E' -> FAILED;
            default -> throw new Refusal(Cause.PROTOCOL_VIOLATION, "unknown transaction status " + indicator);
        };
    }

    public Message toReadyForQuery() {
        return Message.of(Backend.READY_FOR_QUERY).int8(indicator).build();
    }
}
