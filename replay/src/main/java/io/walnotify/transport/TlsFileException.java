package io.walnotify.transport;

import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** A certificate, a key or a revocation list that cannot be used. */
public final class TlsFileException extends SSLException {
    private static final long serialVersionUID = 1;

    TlsFileException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
