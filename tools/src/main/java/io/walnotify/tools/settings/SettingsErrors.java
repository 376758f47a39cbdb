package io.walnotify.tools.settings;

import io.walnotify.WalNotifyException;
import org.jspecify.annotations.Nullable;

/** Errors in the settings. A message names a key or a line and never a value, since that may be a password. */
public final class SettingsErrors {
    private SettingsErrors() {}

    public static WalNotifyException because(String message) {
        return because(message, null);
    }

    public static WalNotifyException because(String message, @Nullable Throwable cause) {
        return new WalNotifyException(WalNotifyException.Kind.OTHER, message, cause);
    }
}
