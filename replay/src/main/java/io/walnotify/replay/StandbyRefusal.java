package io.walnotify.replay;

import io.walnotify.WalNotifyException;

/** A standby whose settings allow decoding has refused a slot all the same, as a managed platform's may. The primary is decoded instead. */
final class StandbyRefusal extends RuntimeException {
    private static final long serialVersionUID = 1;

    StandbyRefusal(WalNotifyException cause) {
        super("has refused a slot. " + cause.getMessage(), cause);
    }
}
