package io.walnotify.cli.run;

import io.walnotify.WalNotifyException;
import org.jspecify.annotations.Nullable;

/** Failures that an edit of the settings cures. They name a key or a line, since a value may be a password. */
final class BadSettings {
    private BadSettings() {}

    static WalNotifyException because(String message) {
        return because(message, null);
    }

    static WalNotifyException because(String message, @Nullable Throwable cause) {
        return new WalNotifyException(WalNotifyException.Kind.OTHER, message, cause);
    }
}
